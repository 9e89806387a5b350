//! Interrupts a busy thread every millisecond, so that its awaits need no counter and no clock.
//!
//! The ticks come from the timer thread, and stop as soon as one finds the last still unanswered.
//! While there are none the interrupt stays raised, and each await does its own check. So a thread
//! that seldom awaits is checked promptly, and costs no timer.

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use crate::frame::{self, Interrupter};
use crate::notify::timer::Timer;
use crate::sync::global::Mutex;
use crate::sync::global::atomic::AtomicBool;
use crate::sync::global::atomic::Ordering::Relaxed;
use crate::sync::per_thread;

pub(super) const PERIOD: Duration = Duration::from_millis(1);
/// After this many checks it is cheaper to start the ticks.
const CHECKS_WITHOUT_TICKS: u8 = 32;

per_thread! {
    static TICKER: Cell<Option<Arc<Ticker>>> = Cell::new(None);
    static CHECKS: Cell<u8> = Cell::new(0);
    /// The interrupt is clear and no tick will raise it, since no task here could be made to yield.
    static IS_PAUSED: Cell<bool> = Cell::new(false);
}

struct Ticker {
    thread: Interrupter,
    /// Written under the lock on `next`.
    is_running: AtomicBool,
    next: Mutex<Option<Timer>>,
}

/// Answers an interrupt. If `wants_more` is false, the interrupt may stay clear until [`resume`].
pub(super) fn answer(wants_more: bool) {
    if !wants_more {
        IS_PAUSED.with(|is_paused| is_paused.set(true));
        return frame::clear_interrupt();
    }
    // A thread that is exiting has no ticks, and checks at each await.
    _ = TICKER.try_with(|slot| {
        let ticker = slot.take().or_else(Ticker::new);
        slot.set(ticker.inspect(Ticker::answer));
    });
}

/// Tells the thread that it is entering a job which may have to yield.
#[inline(always)]
pub(super) fn resume() {
    if IS_PAUSED.with(Cell::get) {
        IS_PAUSED.with(|is_paused| is_paused.set(false));
        frame::raise_interrupt();
    }
}

impl Ticker {
    fn new() -> Option<Arc<Self>> {
        let (thread, is_running) = (Interrupter::current()?, AtomicBool::new(false));
        Some(Arc::new(Self { thread, is_running, next: Mutex::new(None) }))
    }

    fn answer(self: &Arc<Self>) {
        if !self.is_running.load(Relaxed)
            && CHECKS.with(|checks| checks.replace(checks.get() + 1)) < CHECKS_WITHOUT_TICKS
        {
            return;
        }
        CHECKS.with(|checks| checks.set(0));
        // Under the lock, so that the ticks cannot stop with the interrupt clear.
        let mut next = self.next.lock();
        frame::clear_interrupt();
        if !self.is_running.swap(true, Relaxed) {
            *next = self.next_tick();
        }
    }

    fn next_tick(self: &Arc<Self>) -> Option<Timer> {
        Timer::set(Instant::now() + PERIOD, Waker::from(self.clone()))
    }
}

impl Wake for Ticker {
    fn wake(self: Arc<Self>) {
        let mut next = self.next.lock();
        let was_answered = self.thread.raise();
        self.is_running.store(was_answered, Relaxed);
        *next = was_answered.then(|| self.next_tick()).flatten();
    }
}
