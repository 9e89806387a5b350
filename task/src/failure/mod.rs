//! How a task fails, and where a failure goes when nobody receives it.

mod errors;
mod exception;
mod first;
mod hook;
mod overflow;

pub use errors::{Cancelled, TimedOut};
pub(crate) use exception::catch;
pub use exception::{Exception, Try};
pub(crate) use first::FirstFailure;
pub use hook::{Failure, contain, report, set_failure_hook};
pub(crate) use overflow::stack_overflow;
