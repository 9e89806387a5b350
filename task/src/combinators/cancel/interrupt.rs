//! Futures that are cancelled by a token or by another future.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::CancellationToken;
use super::token::Token;
use crate::failure::Cancelled;
use crate::notify::event::Wait;
use crate::runtime::job::{Boundary, Trigger};

/// A forced yield must not decide the race, so a signal overtakes only a child that stays busy.
const YIELDS_BEFORE_SIGNAL: u8 = 2;

pin_project! {
    /// The future of [`with_cancellation`](crate::TaskExt::with_cancellation).
    ///
    /// Dropping it drops the child. Clean-up beneath that is adopted, as for
    /// [`Guarded`](crate::Guarded).
    #[must_use = "futures do nothing unless awaited"]
    pub struct WithCancellation<F: Future> {
        #[pin]
        boundary: Boundary<F>,
        fired: Wait<Token>,
    }
}

impl<F: Future> WithCancellation<F> {
    #[inline]
    pub(crate) fn new(future: F, token: CancellationToken) -> Self {
        Self { boundary: Boundary::new(future), fired: Wait::new(token.0) }
    }
}

impl<F: Future> Future for WithCancellation<F> {
    type Output = Result<F::Output, Cancelled>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let (token, poll_token) = this.fired.split();
        this.boundary.poll(cx, Trigger::Signal(token), poll_token).map(|it| it.ok_or(Cancelled))
    }
}

pin_project! {
    /// The future of [`cancel_on`](crate::TaskExt::cancel_on).
    ///
    /// Dropping it drops the child. Clean-up beneath that is adopted, as for
    /// [`Guarded`](crate::Guarded).
    #[must_use = "futures do nothing unless awaited"]
    pub struct CancelOn<F: Future, S> {
        #[pin]
        boundary: Boundary<F>,
        // `None` once it has ended.
        #[pin]
        signal: Option<S>,
        yields_in_a_row: u8,
    }
}

impl<F: Future, S> CancelOn<F, S> {
    pub(crate) fn new(future: F, signal: S) -> Self {
        Self { boundary: Boundary::new(future), signal: Some(signal), yields_in_a_row: 0 }
    }
}

impl<F: Future, S: Future> Future for CancelOn<F, S> {
    type Output = Result<F::Output, Cancelled>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let is_resuming = (1..=YIELDS_BEFORE_SIGNAL).contains(this.yields_in_a_row);
        let signal = this.signal.as_mut().as_pin_mut().filter(|_| !is_resuming);
        if signal.is_some_and(|signal| signal.poll(cx).is_ready()) {
            this.signal.set(None);
        }
        let trigger = Trigger::Flag(this.signal.is_none());
        let polled = this.boundary.as_mut().poll(cx, trigger, |_| Poll::Pending);
        if this.boundary.was_preempted() {
            *this.yields_in_a_row = this.yields_in_a_row.saturating_add(1);
        } else {
            *this.yields_in_a_row = 0;
            if is_resuming && polled.is_pending() {
                // The signal may have been woken meanwhile.
                cx.waker().wake_by_ref();
            }
        }
        polled.map(|value| value.ok_or(Cancelled))
    }
}

opaque_debug! {
    WithCancellation[F] where (F: Future);
    CancelOn[F, S] where (F: Future);
}
