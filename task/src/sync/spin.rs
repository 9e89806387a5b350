//! A short, adaptive spin to try before putting a thread to sleep.

use std::hint;
use std::time::{Duration, Instant};

use super::{MODELLING, thread};

/// A little more than it costs to put a thread to sleep and wake it again.
const LONGEST: Duration = Duration::from_micros(60);
/// After this long the spin yields its core, in case the thread that it waits for has none.
const YIELD_AFTER: Duration = Duration::from_micros(3);
/// A yield that lasts this long gave the core to a busy thread for a whole time slice. The system
/// would have run a woken sleeper ahead of that thread, so sleeping is better than yielding again.
const SLOW_YIELD: Duration = Duration::from_micros(500);
/// For this long after a slow yield, a spin ends where it would have yielded.
const CONTENDED_FOR: Duration = Duration::from_millis(30);
const PROBES_PER_CLOCK_READ: u32 = 8;

/// Spins for as long as spinning has recently been worth it.
#[derive(Clone, Copy, Debug)]
pub struct Spinner {
    budget: Duration,
    gave_up: Option<Instant>,
    contended_until: Option<Instant>,
}

impl Spinner {
    /// A spinner with its whole budget.
    pub const fn new() -> Self {
        Self { budget: LONGEST, gave_up: None, contended_until: None }
    }

    /// Calls `probe` until it finds something or the budget is spent.
    pub fn spin<T>(&mut self, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
        if MODELLING {
            return probe();
        }
        let began = Instant::now();
        loop {
            for _ in 0..PROBES_PER_CLOCK_READ {
                if let Some(found) = probe() {
                    return Some(found);
                }
                hint::spin_loop();
            }
            let spent = began.elapsed();
            let is_contended = self.contended_until.is_some_and(|until| began < until);
            if spent >= if is_contended { YIELD_AFTER } else { self.budget } {
                self.gave_up = Some(began + spent);
                return None;
            }
            if spent >= YIELD_AFTER {
                thread::yield_now();
                if began.elapsed() >= SLOW_YIELD {
                    self.contended_until = Some(began + CONTENDED_FOR);
                }
            }
        }
    }

    /// Sets the budget from the sleep that followed a failed spin. If the sleep was short, a longer
    /// spin would have avoided it.
    pub fn woke(&mut self) {
        if let Some(gave_up) = self.gave_up.take() {
            let slept_briefly = gave_up.elapsed() < 2 * LONGEST;
            self.budget = if slept_briefly { LONGEST } else { self.budget / 2 };
        }
    }
}

impl Default for Spinner {
    fn default() -> Self {
        Self::new()
    }
}
