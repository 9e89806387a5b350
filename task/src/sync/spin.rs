//! A short, adaptive spin to try before putting a thread to sleep.

use std::hint;
use std::time::{Duration, Instant};

use super::{MODELLING, thread};

/// A little more than it costs to put a thread to sleep and wake it again.
const LONGEST: Duration = Duration::from_micros(60);
/// After this long the spin offers its core, in case the thread it waits for has none.
const SELFISH: Duration = Duration::from_micros(3);
const PROBES_PER_CLOCK_READ: u32 = 8;

/// Spins for as long as spinning has recently been worth it.
#[derive(Clone, Copy, Debug)]
pub struct Spinner {
    budget: Duration,
    gave_up: Option<Instant>,
}

impl Spinner {
    /// A spinner with its whole budget.
    pub const fn new() -> Self {
        Self { budget: LONGEST, gave_up: None }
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
            if spent >= self.budget {
                self.gave_up = Some(began + spent);
                return None;
            }
            if spent >= SELFISH {
                thread::yield_now();
            }
        }
    }

    /// Learns from the sleep that followed a failed spin: a short one was not worth taking.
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
