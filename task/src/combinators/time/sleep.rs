//! Reading the time, and waiting for it.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use crate::notify::timer::Timer;
use crate::runtime::{Alarm, current, preempt};

/// The time on the calling task's clock: its executor's, or else the system's.
#[inline]
pub fn now() -> Instant {
    current::now()
}

/// Waits for `duration`, counted from the first poll.
///
/// It needs no set-up, works under any runtime, and never ends early. A duration too long for the
/// clock never ends.
///
/// ```
/// use std::time::Duration;
/// use cotask::{blocking_wait, now, sleep};
///
/// let began = now();
/// blocking_wait(sleep(Duration::from_millis(2)));
/// assert!(now() - began >= Duration::from_millis(2));
/// ```
///
/// # Panics
///
/// If the thread that serves the system's timers cannot be started, or the executor's clock
/// refuses: a tokio runtime's does if it has no time driver.
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep { deadline: Deadline::After(duration), armed: Armed::NotYet }
}

/// Waits until `deadline`, as [`sleep`] does.
#[inline]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep { deadline: Deadline::At(deadline), armed: Armed::NotYet }
}

/// The future of [`sleep`] and [`sleep_until`]. Dropping it frees its timer at once.
#[must_use = "futures do nothing unless awaited"]
pub struct Sleep {
    deadline: Deadline,
    armed: Armed,
}

#[derive(Clone, Copy)]
enum Deadline {
    After(Duration),
    At(Instant),
    Never,
}

enum Armed {
    NotYet,
    System { _timer: Option<Timer> },
    Executor(Alarm),
    NoLonger,
}

impl Sleep {
    /// Fixes the deadline, if it is not fixed yet, and gives it unless it is too far off.
    #[inline]
    pub(super) fn start(&mut self) -> Option<Instant> {
        if let Deadline::After(duration) = self.deadline {
            self.deadline = now().checked_add(duration).map_or(Deadline::Never, Deadline::At);
        }
        if let Deadline::At(deadline) = self.deadline { Some(deadline) } else { None }
    }

    #[inline]
    pub(super) fn is_unstarted_and_longer_than(&self, limit: Duration) -> bool {
        matches!(self.deadline, Deadline::After(duration) if duration > limit)
    }

    /// Has the waker woken at the deadline, unless the executor's alarm says that it has passed.
    pub(super) fn poll_alarm(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(deadline) = self.start() else { return Poll::Pending };
        if !matches!(self.armed, Armed::Executor(_)) {
            self.armed = current::with_clock(|clock| match clock {
                Some(clock) => Armed::Executor(clock.alarm(deadline)),
                None => Armed::System { _timer: Timer::set(deadline, cx.waker().clone()) },
            });
        }
        if let Armed::Executor(alarm) = &mut self.armed {
            ready!(alarm.as_mut().poll(cx));
            self.disarm();
            return Poll::Ready(());
        }
        Poll::Pending
    }

    #[inline]
    pub(super) fn disarm(&mut self) {
        self.armed = Armed::NoLonger;
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.start().is_none_or(|deadline| now() < deadline) {
            return self.poll_alarm(cx);
        }
        let has_never_waited = matches!(self.armed, Armed::NotYet);
        self.disarm();
        // A loop that has fallen behind its deadlines would never suspend.
        if has_never_waited && preempt::checkpoint(cx.waker()) {
            return Poll::Pending;
        }
        Poll::Ready(())
    }
}

opaque_debug! { Sleep; }
