//! How a task fails, and where a failure goes when nobody receives it.

mod errors;
mod exception;
mod hook;

pub use errors::{Cancelled, TimedOut};
pub use exception::{Exception, Try};
pub(crate) use exception::{catch, value_or};
pub use hook::{Failure, contain, report, set_failure_hook};
