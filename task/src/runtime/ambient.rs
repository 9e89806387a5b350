//! What a running task can ask about itself.

use crate::failure::Cancelled;
use crate::frame::AsyncBacktrace;
use crate::runtime::{ExecutorRef, current};

/// The executor that the calling task runs on, or `None` under a foreign runtime or in plain code.
#[must_use]
pub fn current_executor() -> Option<ExecutorRef> {
    current::executor()
}

/// Whether the calling task has been cancelled. It is false in a shield, and outside any job.
///
/// A suspended task is cancelled without asking. This is for long computations that never suspend.
///
/// ```
/// use std::time::Duration;
/// use cotask::{blocking_wait, is_cancelled, timeout};
///
/// let search = async {
///     let mut best = 0_u64;
///     while !is_cancelled() {
///         best += 1;
///     }
///     best
/// };
/// // The task did produce a value, and that beats the timeout.
/// assert!(blocking_wait(timeout(Duration::from_millis(5), search)).is_ok());
/// ```
#[must_use]
pub fn is_cancelled() -> bool {
    // The second check is for the destructors of a cancelled body. They should see the cancellation
    // here, although `ActiveJob::is_cancelled` is false for them so that they can start work.
    current::with_job(|job| job.is_some_and(|job| job.is_cancelled() || job.node().is_cancelled()))
}

/// [`is_cancelled`] as a `Result`, for use with `?`.
///
/// The error is then the task's own result, and a result beats a cancellation. So under a timeout
/// the caller gets `Ok(Err(Cancelled))`, and not `Err(TimedOut)`.
pub fn check_cancelled() -> Result<(), Cancelled> {
    if is_cancelled() { Err(Cancelled) } else { Ok(()) }
}

/// The chain of tasks that await the caller, innermost first, across hops between executors.
///
/// It takes time in proportion to the depth. Plain `async fn`s between tasks are not listed, and
/// the chain ends at a task that was started or launched.
///
/// ```
/// use cotask::{Task, async_backtrace, blocking_wait};
///
/// fn descend(n: u32) -> Task<String> {
///     Task::new(async move {
///         if n == 0 { async_backtrace().to_string() } else { descend(n - 1).await }
///     })
/// }
///
/// assert!(blocking_wait(descend(999)).ends_with("descend\n  (the line above, 1000 times)\n"));
/// ```
#[must_use]
pub fn async_backtrace() -> AsyncBacktrace {
    let mut trace = AsyncBacktrace::here();
    current::complete_trace(&mut trace, usize::MAX);
    trace
}
