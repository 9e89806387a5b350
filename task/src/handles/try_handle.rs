//! Awaiting a handle as a [`Try`], which takes no unwinding.

use std::pin::Pin;
use std::task::{Context, Poll};

use crate::failure::{Exception, Try};

/// A handle that learns how its task ended without any unwinding.
#[expect(unnameable_types, reason = "sealed")]
pub trait PollTry: Unpin {
    /// The task's value.
    type Value;

    /// Polls for the result, whose panic is still in transit.
    fn poll_try(&mut self, cx: &mut Context<'_>) -> Poll<Try<Self::Value>>;
}

/// What a plain `.await` makes of a result.
#[inline]
pub(crate) fn value_or_rethrow<T>(result: Try<T>) -> T {
    result.unwrap_or_else(|exception| exception.rethrow())
}

/// The future of `await_try` on a handle. It never unwinds, so it works with `panic = "abort"`.
///
/// Dropping it drops the handle.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct TryHandle<H>(pub(super) H);

impl<H: PollTry> Future for TryHandle<H> {
    type Output = Try<H::Value>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_try(cx).map_err(Exception::received)
    }
}
