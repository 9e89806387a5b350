//! Timers on the system's clock, served by one thread that the first of them starts.
//!
//! The thread sleeps until `next_wake`, and only then looks at the timers. A new timer disturbs it
//! only by being earlier than that, and a removed one never does. So timeouts that do not fire cost
//! one lock to add and one to remove, on a shard that other threads rarely share.

use std::collections::BTreeMap;
use std::task::Waker;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use crate::failure::contain;
use crate::sync::global::atomic::AtomicU64;
use crate::sync::global::atomic::Ordering::Relaxed;
use crate::sync::global::{Condvar, LazyLock, Mutex, thread};
use crate::sync::{HAS_CLOCK, SHARDS, own_shard};

const NEVER: Nanos = Nanos::MAX;

/// Time since the service began.
type Nanos = u64;
/// A deadline, and a serial number that tells equal deadlines apart.
type Key = (Nanos, u64);

static SERVICE: LazyLock<Service> = LazyLock::new(Service::start);

struct Service {
    began: Instant,
    shards: [CachePadded<Mutex<Shard>>; SHARDS],
    /// When the timer thread plans to wake. The shards' locks order it: the thread resets it before
    /// it locks each shard, and a new timer reads it after locking its own.
    next_wake: AtomicU64,
    asleep: Mutex<()>,
    earlier_timer: Condvar,
}

#[derive(Default)]
struct Shard {
    timers: BTreeMap<Key, Waker>,
    next_serial: u64,
}

/// Wakes a waker at its deadline. Dropping it removes it at once.
pub(crate) struct Timer {
    shard: usize,
    key: Key,
}

impl Timer {
    /// Where there is no clock, as in a loom model, there is no timer.
    pub(crate) fn set(deadline: Instant, waker: Waker) -> Option<Self> {
        if !HAS_CLOCK {
            return None;
        }
        let service = &*SERVICE;
        let deadline = service.nanos_at(deadline);
        let shard = usize::from(own_shard());
        let key = service.shards[shard].lock().insert(deadline, waker);
        if deadline < service.next_wake.load(Relaxed) {
            let _asleep = service.asleep.lock();
            service.next_wake.fetch_min(deadline, Relaxed);
            service.earlier_timer.notify_one();
        }
        Some(Self { shard, key })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let waker = SERVICE.shards[self.shard].lock().timers.remove(&self.key);
        drop(waker);
    }
}

impl Shard {
    #[inline]
    fn insert(&mut self, deadline: Nanos, waker: Waker) -> Key {
        let key = (deadline, self.next_serial);
        self.next_serial += 1;
        self.timers.insert(key, waker);
        key
    }
}

impl Service {
    fn start() -> Self {
        thread::Builder::new()
            .name("cotask-timer".into())
            .spawn(|| SERVICE.run())
            .expect("cannot start the timer thread");
        Self {
            began: Instant::now(),
            shards: Default::default(),
            next_wake: AtomicU64::new(NEVER),
            asleep: Mutex::new(()),
            earlier_timer: Condvar::new(),
        }
    }

    fn nanos_at(&self, time: Instant) -> Nanos {
        time.saturating_duration_since(self.began).as_nanos().try_into().unwrap_or(NEVER)
    }

    fn run(&self) -> ! {
        loop {
            let now = self.sleep_until_next_wake();
            for shard in &self.shards {
                while let Some(waker) = self.take_due(shard, now) {
                    contain(|| waker.wake());
                }
            }
        }
    }

    /// Takes the shard's first timer if it is due, and otherwise plans to wake for it.
    fn take_due(&self, shard: &Mutex<Shard>, now: Nanos) -> Option<Waker> {
        let mut shard = shard.lock();
        let first = shard.timers.first_entry()?;
        let (deadline, _) = *first.key();
        if deadline > now {
            self.next_wake.fetch_min(deadline, Relaxed);
            return None;
        }
        Some(first.remove())
    }

    fn sleep_until_next_wake(&self) -> Nanos {
        let mut asleep = self.asleep.lock();
        loop {
            let now = self.nanos_at(Instant::now());
            let left = self.next_wake.load(Relaxed).saturating_sub(now);
            if left == 0 {
                self.next_wake.store(NEVER, Relaxed);
                return now;
            }
            let waited = self.earlier_timer.wait_timeout(asleep, Duration::from_nanos(left));
            asleep = waited.expect("nothing panics under this lock").0;
        }
    }
}
