//! Work that a cancelled caller leaves behind instead of waiting for.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::guarded::shielded;
use crate::context::{self, WithContext};
use crate::failure::Try;
use crate::handles::{spawn, value_or_rethrow};
use crate::runtime::executor::fallback;
use crate::runtime::{ExecutorRef, current};
use crate::stack;

/// The future of [`detach_on_cancel`](crate::TaskExt::detach_on_cancel).
///
/// It runs in place, and rethrows the work's panic. Once it has been polled, dropping it leaves the
/// work to a detached task, whose panic goes to the [failure hook](crate::set_failure_hook).
#[must_use = "futures do nothing unless awaited"]
pub struct DetachOnCancel<T: Send + 'static> {
    work: Option<Pin<Box<dyn Future<Output = Try<T>> + Send>>>,
    has_started: bool,
}

impl<T: Send + 'static> DetachOnCancel<T> {
    pub(crate) fn new(body: impl Future<Output = T> + Send + 'static) -> Self {
        let work = async { WithContext::new(shielded(body), context::capture()).await };
        Self { work: Some(Box::pin(work)), has_started: false }
    }
}

impl<T: Send + 'static> Future for DetachOnCancel<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.has_started = true;
        let work = self.work.as_mut().expect("a future was polled after it had ended");
        let result = ready!(stack::ensure(|| work.as_mut().poll(cx)));
        self.work = None;
        Poll::Ready(value_or_rethrow(result))
    }
}

impl<T: Send + 'static> Drop for DetachOnCancel<T> {
    fn drop(&mut self) {
        match self.work.take() {
            Some(work) if self.has_started => drop(spawn(lasting_executor(), work)),
            unstarted => stack::ensure(|| drop(unstarted)),
        }
    }
}

/// The caller's executor, unless that is only a queue which the caller would have to stay and run.
fn lasting_executor() -> ExecutorRef {
    let executor = current::executor().filter(|executor| executor.as_local_queue().is_none());
    executor.unwrap_or_else(fallback::executor)
}

opaque_debug! { DetachOnCancel[T] where (T: Send + 'static); }
