//! Handles to work that runs elsewhere, and the ways to wait for it.

mod await_try;
mod job;
mod promise;
mod scheduled;
mod semi_future;
mod shared;

pub use await_try::{AwaitTry, TryHandle};
pub(crate) use await_try::{PollTry, value_or_rethrow};
pub use job::{Job, Join};
pub use promise::{Promise, Suspend, promise, suspend};
pub use scheduled::ScheduledTask;
pub use semi_future::{SemiFuture, spawn};
pub use shared::Shared;
