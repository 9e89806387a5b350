//! Where a blocked thread sleeps. It is not the thread's park token, which any code may use up.
//!
//! A sender sets its bit and a sleeper sets `ASLEEP` by read-modify-writes of one word, so one of
//! them sees the other. A sender that sees `ASLEEP` takes the lock, which the sleeper holds until
//! it waits. What a sender wrote is acquired by the `take` that follows every sleep.

use std::sync::Arc;
use std::task::Wake;

use super::blocked::block_in_place;
use crate::sync::atomic::AtomicU8;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Condvar, Mutex};

const ASLEEP: u8 = 1 << 2;

/// Two bits that any thread can raise, and one thread waits for. As a waker it raises
/// [`NUDGED`](Self::NUDGED).
#[derive(Debug, Default)]
pub struct Signal {
    bits: AtomicU8,
    lock: Mutex<()>,
    raised: Condvar,
}

impl Signal {
    /// The future that the thread is blocked on has been woken.
    pub const WOKEN: u8 = 1 << 0;
    /// The thread has something else to check: its queue, or whether the future can still be woken.
    pub const NUDGED: u8 = 1 << 1;

    /// Sets `bit`, and ends the sleep if there is one.
    pub fn raise(&self, bit: u8) {
        if self.bits.fetch_or(bit, Release) == ASLEEP {
            drop(self.lock.lock());
            self.raised.notify_one();
        }
    }

    /// Whether any bit is set.
    pub fn is_raised(&self) -> bool {
        self.bits.load(Relaxed) != 0
    }

    /// Clears the bits, and returns what they were.
    pub fn take(&self) -> u8 {
        self.bits.swap(0, Acquire)
    }

    /// Sleeps until a bit is raised. [`Self::take`] must follow.
    pub fn sleep(&self) {
        block_in_place(|| {
            let mut lock = self.lock.lock();
            while self.bits.fetch_or(ASLEEP, Relaxed) & !ASLEEP == 0 {
                lock = self.raised.wait(lock);
            }
        });
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.raise(Self::NUDGED);
    }
}
