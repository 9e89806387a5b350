//! A task that is bound to an executor.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::{PollTry, SemiFuture, TryHandle, value_or_rethrow};
use crate::context;
use crate::failure::Try;
use crate::frame::AsyncBacktrace;
use crate::runtime::cell::Unstarted;
use crate::runtime::job::{ActiveJob, Hold, Owned};
use crate::runtime::park::park;
use crate::runtime::{ExecutorRef, current};

/// A task that is bound to an executor, from [`Task::schedule_on`](crate::Task::schedule_on).
///
/// Awaiting it queues it there as a child of the awaiting task, which then resumes on its own
/// executor. The child inherits its parent's context and cancellation, and never starts if the
/// parent is cancelled already.
///
/// # Dropping
///
/// Before its first poll, dropping it only drops its captures. After, the child is cancelled, and
/// the nearest enclosing job does not end before it has.
///
/// # Panics
///
/// As for [`SemiFuture`]. A task that is sent to a closed executor counts as cancelled.
#[must_use = "a task does nothing until it is awaited, started or waited for"]
pub struct ScheduledTask<T>(Hop<T>);

enum Hop<T> {
    Bound(Unstarted<T>),
    Queued { result: SemiFuture<T>, node: Owned, hold: Hold },
    Over,
}

impl<T> ScheduledTask<T> {
    #[inline]
    pub(crate) fn new(
        future: impl Future<Output = T> + Send + 'static,
        executor: ExecutorRef,
    ) -> Self
    where
        T: Send + 'static,
    {
        Self(Hop::Bound(Unstarted::new(future, executor)))
    }

    /// Queues the task now. It has the caller's context, but no parent: cancelling the caller does
    /// not reach it.
    ///
    /// # Panics
    ///
    /// If the task has been polled.
    #[inline]
    #[track_caller]
    pub fn start(self) -> SemiFuture<T> {
        let Hop::Bound(task) = self.0 else {
            panic!("a scheduled task cannot be started after it has been polled");
        };
        SemiFuture(task.start(context::capture()))
    }

    /// Gives the value or the [`Exception`](crate::Exception), without unwinding.
    pub fn await_try(self) -> TryHandle<Self> {
        TryHandle(self)
    }
}

fn queue<T>(task: Unstarted<T>) -> Hop<T> {
    let mut awaiters = AsyncBacktrace::abridged();
    current::add_root(&mut awaiters);
    let (handle, node) = current::with_job(|job| {
        task.start_awaited(context::capture(), awaiters, job.and_then(ActiveJob::node_for_child))
    });
    Hop::Queued { result: SemiFuture(handle), node, hold: Hold::default() }
}

impl<T> PollTry for ScheduledTask<T> {
    type Value = T;

    fn poll_try(&mut self, cx: &mut Context<'_>) -> Poll<Try<T>> {
        if matches!(self.0, Hop::Bound(_)) && current::is_cancelled() {
            return park(cx.waker());
        }
        self.0 = match mem::replace(&mut self.0, Hop::Over) {
            Hop::Bound(task) => queue(task),
            other => other,
        };
        let Hop::Queued { result, node, hold } = &mut self.0 else {
            panic!("a task was polled after it had ended");
        };
        let result = ready!(current::with_job(|job| {
            node.follow(job);
            let is_running = result.0.poll_outcome(cx.waker()).is_pending();
            hold.renew(job.filter(|_| is_running), cx.waker());
            if is_running { Poll::Pending } else { result.poll_try(cx) }
        }));
        self.0 = Hop::Over;
        Poll::Ready(result)
    }
}

impl<T> Future for ScheduledTask<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.poll_try(cx).map(value_or_rethrow)
    }
}

opaque_debug! { ScheduledTask[T]; }
