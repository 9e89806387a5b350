//! A guard that turns a drop into a cancellation.

use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::{PollTry, SemiFuture, TryHandle};
use crate::failure::Try;

/// Cancels a token, a job or a started task when it is dropped. It does not wait for the work.
///
/// It comes from [`CancellationToken::cancel_on_drop`](crate::CancellationToken::cancel_on_drop),
/// [`Job::cancel_on_drop`](crate::Job::cancel_on_drop) or [`SemiFuture::cancel_on_drop`], and
/// dereferences to the handle that it was made from.
#[derive(Debug)]
#[must_use = "dropping this cancels at once"]
pub struct CancelOnDrop<H> {
    /// Absent only once it has been disarmed.
    handle: Option<H>,
    cancel: fn(&H),
}

impl<H> CancelOnDrop<H> {
    pub(crate) fn new(handle: H, cancel: fn(&H)) -> Self {
        Self { handle: Some(handle), cancel }
    }

    /// Gives the handle back, and cancels nothing.
    pub fn disarm(mut self) -> H {
        self.handle.take().expect("only this takes the handle")
    }
}

impl<T> CancelOnDrop<SemiFuture<T>> {
    /// Gives the value or the [`Exception`](crate::Exception), without unwinding.
    pub fn await_try(self) -> TryHandle<Self> {
        TryHandle(self)
    }

    fn task(&mut self) -> &mut SemiFuture<T> {
        self.handle.as_mut().expect("held until it is disarmed")
    }
}

impl<H> Deref for CancelOnDrop<H> {
    type Target = H;

    fn deref(&self) -> &H {
        self.handle.as_ref().expect("held until it is disarmed")
    }
}

impl<T> PollTry for CancelOnDrop<SemiFuture<T>> {
    type Value = T;

    fn poll_try(&mut self, cx: &mut Context<'_>) -> Poll<Try<T>> {
        self.task().poll_try(cx)
    }
}

impl<T> Future for CancelOnDrop<SemiFuture<T>> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        Pin::new(self.task()).poll(cx)
    }
}

impl<H> Drop for CancelOnDrop<H> {
    fn drop(&mut self) {
        self.handle.iter().for_each(self.cancel);
    }
}
