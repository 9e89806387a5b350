//! Tells a worker when its time slice is over, without reading the clock at each step.

use std::time::{Duration, Instant};

use cotask_task::__internal::sync::MODELLING;

/// How long one recursion keeps a worker while other work waits.
pub(super) const SLICE: Duration = Duration::from_millis(1);
/// A read of the clock costs as much as a short step. So while reads come closer together than
/// this, the number of steps between them doubles.
const BETWEEN_READS: Duration = Duration::from_micros(100);
const MAX_STRIDE: u32 = 64;

pub(super) struct TimeSlice {
    began: Instant,
    last_read: Instant,
    /// The steps from one read of the clock to the next, and how many of them are left.
    stride: u32,
    countdown: u32,
}

impl TimeSlice {
    pub(super) fn begin() -> Self {
        let now = Instant::now();
        Self { began: now, last_read: now, stride: 1, countdown: 1 }
    }

    /// Has the next step read the clock, in case the steps have become slow.
    pub(super) fn check_soon(&mut self) {
        (self.stride, self.countdown) = (1, 1);
    }

    /// Counts a step. If the slice is over, this begins the next and gives the time.
    #[inline]
    pub(super) fn count_step(&mut self) -> Option<Instant> {
        if MODELLING {
            return None;
        }
        self.countdown -= 1;
        if self.countdown == 0 { self.read_clock() } else { None }
    }

    fn read_clock(&mut self) -> Option<Instant> {
        let now = Instant::now();
        let are_steps_short = now - self.last_read < BETWEEN_READS;
        self.stride = if are_steps_short { MAX_STRIDE.min(2 * self.stride) } else { 1 };
        (self.last_read, self.countdown) = (now, self.stride);
        (now - self.began >= SLICE).then(|| {
            self.began = now;
            now
        })
    }
}
