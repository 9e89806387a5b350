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
        let mut slot = self.project().future;
        let future = slot.as_mut().as_pin_mut().expect("a future was polled after it had ended");
        match catch(|| future.poll(cx)) {
            Ok(polled) => polled.map(Ok),
            Err(panic) => {
                contain(|| slot.set(None));
                Poll::Ready(Err(panic.received()))
            }
        }
    }
}
