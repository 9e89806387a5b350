//! Awaiting any future as a [`Try`], by catching its panic.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::failure::{Try, catch, contain};

pin_project! {
    /// The future of [`await_try`](crate::TaskExt::await_try). Dropping it drops the
    /// child.
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct AwaitTry<F> {
        #[pin]
        future: Option<F>,
    }
}

impl<F> AwaitTry<F> {
    #[inline]
    pub(crate) fn new(future: F) -> Self {
        Self { future: Some(future) }
    }
}

impl<F: Future> Future for AwaitTry<F> {
    type Output = Try<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_by(|future| future.poll(cx))
    }
}

impl<F: Future> AwaitTry<F> {
    /// A poll in which `poll` polls the child.
    #[inline(always)]
    pub(crate) fn poll_by(
        self: Pin<&mut Self>,
        poll: impl FnOnce(Pin<&mut F>) -> Poll<F::Output>,
    ) -> Poll<Try<F::Output>> {
        let mut slot = self.project().future;
        let future = slot.as_mut().as_pin_mut().expect("a future was polled after it had ended");
        match catch(|| poll(future)) {
            Ok(polled) => polled.map(Ok),
            Err(panic) => {
                contain(|| slot.set(None));
                Poll::Ready(Err(panic.received()))
            }
        }
    }
}
