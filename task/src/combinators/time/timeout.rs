//! Cancelling work at a deadline.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use pin_project_lite::pin_project;

use super::{Sleep, sleep, sleep_until};
use crate::failure::TimedOut;
use crate::runtime::job::{Boundary, Trigger};

/// A first poll seldom takes this long, so a longer timeout does not read the clock again after it.
const FAR_OFF: Duration = Duration::from_millis(100);

/// Runs `future` in place, and cancels it if it is still suspended `duration` after the first poll.
///
/// It returns only when the future's children and clean-up have ended. The future is polled at
/// least once, and once more at the deadline; a value or a panic that it does produce beats the
/// timeout.
///
/// ```
/// use std::time::Duration;
/// use cotask::{TimedOut, blocking_wait, sleep, timeout};
///
/// let slow = sleep(Duration::from_secs(60));
/// assert_eq!(blocking_wait(timeout(Duration::from_millis(1), slow)), Err(TimedOut));
/// ```
///
/// # Panics
///
/// It rethrows the future's panic. Its timer panics as a [`sleep()`] does.
#[inline]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout { boundary: Boundary::new(future.into_future()), deadline: sleep(duration) }
}

/// [`timeout`] with a deadline on the clock of [`now`](crate::now).
#[inline]
pub fn timeout_at<F: IntoFuture>(deadline: Instant, future: F) -> Timeout<F::IntoFuture> {
    Timeout { boundary: Boundary::new(future.into_future()), deadline: sleep_until(deadline) }
}

pin_project! {
    /// The future of [`timeout`] and [`timeout_at`].
    ///
    /// Dropping it drops the child. Clean-up beneath that is adopted, as for
    /// [`Guarded`](crate::Guarded).
    #[must_use = "futures do nothing unless awaited"]
    pub struct Timeout<F: Future> {
        #[pin]
        boundary: Boundary<F>,
        deadline: Sleep,
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, TimedOut>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let is_far_off = this.deadline.is_unstarted_and_longer_than(FAR_OFF);
        let trigger = match this.deadline.start() {
            Some(time) => Trigger::Deadline { time, is_far_off },
            None => Trigger::Flag(false),
        };
        let value = ready!(this.boundary.poll(cx, trigger, |cx| this.deadline.poll_alarm(cx)));
        this.deadline.disarm();
        Poll::Ready(value.ok_or(TimedOut))
    }
}

opaque_debug! { Timeout[F] where (F: Future); }
