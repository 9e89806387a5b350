//! The time that an executor gives to its tasks.

use std::pin::Pin;
use std::time::Instant;

use super::ExecutorRef;
use crate::runtime::RunnableId;

/// A future from a [`Clock`] that ends when its deadline has passed.
pub type Alarm = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

/// A source of time that an [`Executor`](super::Executor) gives to its tasks' timers.
pub trait Clock: Send + Sync + 'static {
    /// The time now. It never goes back.
    fn now(&self) -> Instant;

    /// An alarm for `deadline`. It must wake its waker only once it has ended, since a timeout
    /// takes the wake itself as the signal to cancel.
    fn alarm(&self, deadline: Instant) -> Alarm;

    /// Randomness for jitter. A clock that replays its runs draws this from its own seed.
    fn random(&self) -> u64 {
        fastrand::u64(..)
    }

    /// Tells the clock that one of its tasks has suspended to wait for a task on `executor`. A
    /// virtual clock can then stand still until the alarm from `end` has rung.
    #[doc(hidden)]
    fn note_wait(&self, executor: &ExecutorRef, end: &dyn Fn() -> (RunnableId, Alarm)) {
        _ = (executor, end);
    }
}
