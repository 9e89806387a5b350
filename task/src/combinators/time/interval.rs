//! Doing something at a steady rate.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use super::{Sleep, now, sleep, sleep_until};

/// Ticks at its first poll, and then once each `period`, on the clock of [`now`].
///
/// The time that the caller spends between ticks does not add up. A caller that falls behind gets
/// one late tick at once; the others that it has missed are skipped.
///
/// ```
/// use std::time::Duration;
/// use cotask::{ManualExecutor, interval, sleep};
///
/// let executor = ManualExecutor::new();
/// executor.block_on(async {
///     let mut each_minute = interval(Duration::from_secs(60));
///     for _ in 0..3 {
///         each_minute.tick().await;
///         sleep(Duration::from_secs(5)).await;
///     }
/// });
/// assert_eq!(executor.elapsed(), Duration::from_secs(125));
/// ```
///
/// # Panics
///
/// If `period` is zero. A tick panics as a [`sleep()`] does.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    assert!(!period.is_zero(), "an interval needs a period of more than zero");
    Interval { period, next: sleep(Duration::ZERO) }
}

/// A steady source of ticks, from [`interval`]. Dropping it frees its timer at once.
#[must_use = "an interval does nothing unless its ticks are awaited"]
pub struct Interval {
    period: Duration,
    next: Sleep,
}

impl Interval {
    /// Waits for the next tick, and gives the time at which it was due. Dropping the future loses
    /// no tick.
    pub fn tick(&mut self) -> Tick<'_> {
        Tick(self)
    }

    /// [`tick`](Self::tick) for a hand-written future or stream.
    pub fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.next).poll(cx));
        let due = self.next.start().expect("a sleep that has ended has a deadline");
        let now = now().max(due);
        let into_period =
            Duration::from_nanos(((now - due).as_nanos() % self.period.as_nanos()) as u64);
        let next = now.checked_add(self.period - into_period);
        self.next = next.map_or(sleep(Duration::MAX), sleep_until);
        Poll::Ready(due)
    }

    /// The time between ticks.
    pub fn period(&self) -> Duration {
        self.period
    }
}

/// The future of [`Interval::tick`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Tick<'a>(&'a mut Interval);

impl Future for Tick<'_> {
    type Output = Instant;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Instant> {
        self.0.poll_tick(cx)
    }
}

opaque_debug! { Interval; }
