//! Reading the time, and waiting for it.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use crate::runtime::{Alarm, site};
use crate::timer::Timer;

/// The time on the calling task's clock: its executor's, or else the system's.
#[inline]
pub fn now() -> Instant {
    site::now()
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
    Sleep { deadline: Deadline::After(duration), armed: Armed::No }
}

/// Waits until `deadline`, as [`sleep`] does.
#[inline]
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep { deadline: Deadline::At(deadline), armed: Armed::No }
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
    No,
    System { _timer: Timer },
    Executor(Alarm),
}

impl Sleep {
    /// Fixes the deadline, if it is not fixed yet.
    #[inline]
    pub(super) fn start(&mut self) {
        if let Deadline::After(duration) = self.deadline {
            self.deadline = now().checked_add(duration).map_or(Deadline::Never, Deadline::At);
        }
    }

    #[inline]
    pub(super) fn disarm(&mut self) {
        self.armed = Armed::No;
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.start();
        let Deadline::At(deadline) = self.deadline else {
            return Poll::Pending;
        };
        if now() >= deadline {
            self.disarm();
            return Poll::Ready(());
        }
        if !matches!(self.armed, Armed::Executor(_)) {
            self.armed = site::with_clock(|clock| match clock {
                Some(clock) => Armed::Executor(clock.alarm(deadline)),
                None => Timer::set(deadline, cx.waker().clone())
                    .map_or(Armed::No, |_timer| Armed::System { _timer }),
            });
        }
        if let Armed::Executor(alarm) = &mut self.armed
            && alarm.as_mut().poll(cx).is_ready()
        {
            self.disarm();
            return Poll::Ready(());
        }
        Poll::Pending
    }
}

opaque_debug! { Sleep; }
