//! Where a blocked thread sleeps. It is not the thread's park token, which any code may use up.
//!
//! A sender sets its bit and a sleeper sets `ASLEEP` by read-modify-writes of one word, so one of
//! them sees the other. A sender that sees `ASLEEP` takes the lock, which the sleeper holds until
//! it waits. What a sender wrote is acquired by the `take` that follows every sleep.

use cotask_task::__private::block_in_place;
use cotask_task::__private::sync::atomic::AtomicU8;
use cotask_task::__private::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use cotask_task::__private::sync::{Condvar, Mutex};

/// The future has been woken.
pub(crate) const WOKEN: u8 = 1 << 0;
/// Something else deserves a look.
pub(crate) const NUDGED: u8 = 1 << 1;
const ASLEEP: u8 = 1 << 2;

#[derive(Default)]
pub(crate) struct Signal {
    bits: AtomicU8,
    lock: Mutex<()>,
    raised: Condvar,
}

impl Signal {
    pub(crate) fn raise(&self, bit: u8) {
        if self.bits.fetch_or(bit, Release) == ASLEEP {
            drop(self.lock.lock());
            self.raised.notify_one();
        }
    }

    pub(crate) fn is_raised(&self) -> bool {
        self.bits.load(Relaxed) != 0
    }

    /// Clears the bits, and returns what they were.
    pub(crate) fn take(&self) -> u8 {
        self.bits.swap(0, Acquire)
    }

    /// Sleeps until a bit is raised. [`Self::take`] must follow.
    pub(crate) fn sleep(&self) {
        block_in_place(|| {
            let mut lock = self.lock.lock();
            while self.bits.fetch_or(ASLEEP, Relaxed) & !ASLEEP == 0 {
                lock = self.raised.wait(lock);
            }
        });
    }
}
