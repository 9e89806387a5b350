//! Handles to work that runs elsewhere, and the ways to wait for it.

mod await_try;
mod block_on;
mod cancel_on_drop;
mod job;
mod promise;
mod scheduled;
mod semi_future;
mod shared;
mod try_handle;

pub use await_try::AwaitTry;
pub use block_on::block_on;
pub use cancel_on_drop::CancelOnDrop;
pub use job::{Job, Join};
pub use promise::{Promise, Suspend, promise, suspend};
pub use scheduled::ScheduledTask;
pub use semi_future::{SemiFuture, spawn};
pub use shared::Shared;
pub use try_handle::TryHandle;
pub(crate) use try_handle::{PollTry, value_or_rethrow};
