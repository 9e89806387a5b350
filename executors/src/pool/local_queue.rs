//! One worker's queue, which the others can steal from.
//!
//! It is locked, not lock-free: its order is not that of a plain deque, a thief takes many
//! runnables at once and so comes rarely, and any thread can take the queue over from a worker that
//! blocks.

use std::mem;
use std::time::Instant;

use cotask_task::__internal::sync::atomic::Ordering::Relaxed;
use cotask_task::__internal::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use cotask_task::Runnable;
use crossbeam_utils::CachePadded;

use super::locked_queue::LockedQueue;
use super::run_queue::{Origin, RunQueue};

/// Only the thread that owns the queue adds to it, so for that thread a length of 0 is exact.
#[derive(Default)]
pub(super) struct LocalQueue {
    /// What thieves read, apart from what the owner reads and writes at each step.
    shared: CachePadded<Shared>,
    /// Set under the queue's lock, when the pool shrinks. A retired queue accepts nothing.
    is_retired: AtomicBool,
    /// Written only by the owner.
    steps: AtomicU64,
}

#[derive(Default)]
struct Shared {
    queue: LockedQueue,
    /// Written under the queue's lock.
    refills: AtomicUsize,
}

impl LocalQueue {
    /// Adds a runnable and returns the new length. A retired queue gives the runnable back.
    #[inline]
    pub(super) fn push(&self, runnable: Runnable, origin: Origin) -> Result<usize, Runnable> {
        self.shared.queue.with(|queue| {
            if self.is_retired() {
                return Err(runnable);
            }
            if queue.len() == 0 {
                self.shared.refills.store(self.refills().wrapping_add(1), Relaxed);
            }
            queue.push(runnable, origin);
            Ok(queue.len())
        })
    }

    /// Lets `add` put runnables in, unless the queue has been retired.
    pub(super) fn unless_retired(&self, add: impl FnOnce(&mut RunQueue)) {
        self.shared.queue.with(|queue| {
            if !self.is_retired() {
                add(queue);
            }
        });
    }

    #[inline]
    pub(super) fn pop(&self) -> Option<Runnable> {
        self.shared.queue.with_nonempty(RunQueue::pop)?
    }

    /// A push and a pop. The length stays the same, so no other worker needs to hear of it.
    #[inline]
    pub(super) fn exchange(&self, runnable: Runnable, origin: Origin) -> Runnable {
        if self.len() == 0 {
            return runnable;
        }
        self.shared.queue.with(|queue| {
            queue.push(runnable, origin);
            queue.pop().expect("one has just been pushed")
        })
    }

    /// See [`RunQueue::steal_into`].
    pub(super) fn steal_into(&self, loot: &mut Vec<Runnable>) {
        self.shared.queue.with(|queue| queue.steal_into(loot));
    }

    /// See [`RunQueue::is_round_over`].
    pub(super) fn is_round_over(&self) -> bool {
        self.shared.queue.with(|queue| queue.is_round_over())
    }

    /// See [`RunQueue::end_slice`].
    pub(super) fn end_slice(&self, now: Instant) -> bool {
        self.shared.queue.with(|queue| queue.end_slice(now))
    }

    /// Closes the queue, and gives up its runnables.
    pub(super) fn retire(&self) -> impl Iterator<Item = Runnable> + use<> {
        self.shared.queue.with(|queue| {
            self.is_retired.store(true, Relaxed);
            mem::take(queue).into_runnables()
        })
    }

    /// Gives back the memory of a spike, once the worker has nothing to do.
    pub(super) fn shrink(&self) {
        self.shared.queue.with(RunQueue::shrink);
    }

    /// The length, as of some recent moment.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.shared.queue.len()
    }

    /// The length, ordered with every push by the lock.
    pub(super) fn exact_len(&self) -> usize {
        self.shared.queue.exact_len()
    }

    /// Counts the pushes that found the queue empty.
    #[inline]
    pub(super) fn refills(&self) -> usize {
        self.shared.refills.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_retired(&self) -> bool {
        self.is_retired.load(Relaxed)
    }

    #[inline]
    pub(super) fn count_step(&self) {
        self.steps.store(self.steps() + 1, Relaxed);
    }

    /// How many runnables of normal priority the queue's owners have run.
    #[inline]
    pub(super) fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }
}
