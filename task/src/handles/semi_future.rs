//! The handle of a started task or a promise.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::{CancelOnDrop, Job, PollTry, TryHandle, value_or_rethrow};
use crate::context;
use crate::failure::Try;
use crate::runtime::cell::{JoinHandle, Unstarted};
use crate::runtime::job::Outcome;
use crate::runtime::park::park;
use crate::runtime::{ExecutorRef, current};

/// The result of a task that has been started, or of a [`Promise`](crate::Promise).
///
/// The task runs whether or not this is polled. Whoever awaits it resumes on their own executor.
///
/// ```
/// use cotask::{CpuThreadPool, Task, blocking_wait};
///
/// let pool = CpuThreadPool::new(2);
/// let left = Task::new(async { 20 }).schedule_on(&pool).start();
/// let right = pool.spawn(async { 22 });
/// assert_eq!(blocking_wait(async { left.await + right.await }), 42);
/// ```
///
/// # Dropping
///
/// Dropping it detaches the task, whose panic then goes to the
/// [failure hook](crate::set_failure_hook). To stop the task, cancel its [`job`](Self::job), or
/// use [`cancel_on_drop`](Self::cancel_on_drop).
/// Dropping the handle of a promise cancels the promise.
///
/// # Panics
///
/// `.await` rethrows the task's panic. It panics with a message if the task was cancelled or the
/// promise broken; [`await_try`](Self::await_try) gives any of these as a value. If the awaiting
/// task is cancelled too, it simply ends there.
pub struct SemiFuture<T>(pub(crate) JoinHandle<T>);

impl<T> SemiFuture<T> {
    /// The job, to watch, wait for or cancel.
    pub fn job(&self) -> Job {
        Job::new(self.0.node())
    }

    /// A handle that cancels the task when it is dropped, where this one would detach it. It can be
    /// awaited as this one can.
    ///
    /// ```
    /// use cotask::{CpuThreadPool, JobState, blocking_wait};
    ///
    /// let pool = CpuThreadPool::new(1);
    /// let heartbeat = pool.spawn(std::future::pending::<()>()).cancel_on_drop();
    /// let job = heartbeat.job();
    /// drop(heartbeat);
    /// blocking_wait(job.join());
    /// assert_eq!(job.state(), JobState::Cancelled);
    /// ```
    pub fn cancel_on_drop(self) -> CancelOnDrop<Self> {
        CancelOnDrop::new(self, |handle| handle.0.cancel())
    }

    /// Whether the result is there.
    pub fn is_ready(&self) -> bool {
        self.0.outcome().is_some()
    }

    /// Gives the value or the [`Exception`](crate::Exception), without unwinding.
    pub fn await_try(self) -> TryHandle<Self> {
        TryHandle(self)
    }
}

impl ExecutorRef {
    /// Starts `future` on this executor, with the caller's context and no parent job.
    #[inline]
    pub fn spawn<F>(&self, future: F) -> SemiFuture<F::Output>
    where
        F: IntoFuture<Output: Send + 'static, IntoFuture: Send + 'static>,
    {
        spawn(self.clone(), future)
    }
}

/// [`ExecutorRef::spawn`] for a caller that has a reference to spend.
#[inline]
pub fn spawn<F>(executor: ExecutorRef, future: F) -> SemiFuture<F::Output>
where
    F: IntoFuture<Output: Send + 'static, IntoFuture: Send + 'static>,
{
    SemiFuture(Unstarted::new(future.into_future(), executor).start(context::capture()))
}

impl<T> PollTry for SemiFuture<T> {
    type Value = T;

    #[inline]
    fn poll_try(&mut self, cx: &mut Context<'_>) -> Poll<Try<T>> {
        let outcome = ready!(self.0.poll_outcome(cx.waker()));
        if ends_the_waiter(outcome) {
            return park(cx.waker());
        }
        Poll::Ready(
            self.0.take_result().expect("a handle was polled after it had given its result"),
        )
    }
}

/// Whether the waiter should stay suspended, to be dropped by its own cancellation.
#[inline]
pub(super) fn ends_the_waiter(outcome: Outcome) -> bool {
    outcome == Outcome::Cancelled && current::is_cancelled()
}

impl<T> Future for SemiFuture<T> {
    type Output = T;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.poll_try(cx).map(value_or_rethrow)
    }
}

opaque_debug! { SemiFuture[T]; }
