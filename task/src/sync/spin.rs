//! A short, adaptive spin to try before putting a thread to sleep.

use std::hint;
use std::time::{Duration, Instant};

use super::{MODELLING, thread};

/// A little more than it costs to put a thread to sleep and wake it again.
const LONGEST: Duration = Duration::from_micros(60);
/// After this long the spin offers its core, in case the thread it waits for has none.
const SELFISH: Duration = Duration::from_micros(3);
/// An offer that lasts this long was taken by a busy thread, for a whole time slice. A sleeper
/// would have been woken ahead of that thread, so for a while the spin makes no more offers.
const COSTLY_OFFER: Duration = Duration::from_micros(500);
const CROWDED_FOR: Duration = Duration::from_millis(30);
const PROBES_PER_CLOCK_READ: u32 = 8;

/// Spins for as long as spinning has recently been worth it.
#[derive(Clone, Copy, Debug)]
pub struct Spinner {
    budget: Duration,
    gave_up: Option<Instant>,
    crowded_until: Option<Instant>,
}

impl Spinner {
    /// A spinner with its whole budget.
    pub const fn new() -> Self {
        Self { budget: LONGEST, gave_up: None, crowded_until: None }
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
            let is_crowded = self.crowded_until.is_some_and(|until| began < until);
            if spent >= if is_crowded { SELFISH } else { self.budget } {
                self.gave_up = Some(began + spent);
                return None;
            }
            if spent >= SELFISH {
                thread::yield_now();
                if began.elapsed() >= COSTLY_OFFER {
                    self.crowded_until = Some(began + CROWDED_FOR);
                }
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
