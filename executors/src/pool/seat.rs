//! One worker's queue, which the others can steal from.
//!
//! It is a locked deque. The owner needs both ends (the oldest job to be fair, the newest to go
//! depth first), a thief takes half in one go and so comes rarely, and any thread can take the seat
//! over.

use std::collections::VecDeque;
use std::mem;

use cotask_task::__private::sync::atomic::Ordering::Relaxed;
use cotask_task::__private::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use cotask_task::__private::sync::{Mutex, MutexGuard};
use cotask_task::{Runnable, RunnableId};
use crossbeam_utils::CachePadded;

/// Bounds how long a thief holds the lock.
const MAX_STOLEN: usize = 1024;
/// A queue that empties keeps room for this many jobs.
const KEPT_CAPACITY: usize = 4096;

#[derive(Default)]
pub(super) struct Seat {
    queue: CachePadded<Queue>,
    is_retired: AtomicBool,
    /// Written only by the thread in the seat.
    steps: AtomicU64,
}

#[derive(Default)]
struct Queue {
    jobs: Mutex<VecDeque<Runnable>>,
    /// These two are written under the lock, and read without it.
    length: AtomicUsize,
    refills: AtomicUsize,
}

impl Seat {
    /// Adds a job that the worker has started or woken, and returns the new length. A retired seat
    /// gives the job back.
    #[inline]
    pub(super) fn push(&self, job: Runnable) -> Result<usize, Runnable> {
        let mut jobs = self.queue.jobs.lock();
        if self.is_retired() {
            return Err(job);
        }
        if jobs.is_empty() {
            self.queue.refills.store(self.refills().wrapping_add(1), Relaxed);
        }
        jobs.push_back(job);
        Ok(self.publish(&jobs))
    }

    /// Moves `batch` to the back. A retired seat leaves it where it is.
    pub(super) fn append(&self, batch: &mut Vec<Runnable>) {
        let mut jobs = self.queue.jobs.lock();
        if !self.is_retired() {
            jobs.extend(batch.drain(..));
            self.publish(&jobs);
        }
    }

    #[inline]
    pub(super) fn pop_oldest(&self) -> Option<Runnable> {
        let mut jobs = self.lock_if_occupied()?;
        let job = jobs.pop_front();
        self.publish(&jobs);
        job
    }

    #[inline]
    pub(super) fn pop_newest_if(&self, wanted: RunnableId) -> Option<Runnable> {
        let mut jobs = self.lock_if_occupied()?;
        jobs.back().filter(|newest| newest.id() == wanted)?;
        let job = jobs.pop_back();
        self.publish(&jobs);
        job
    }

    /// Puts `job` at the back, and takes the oldest.
    #[inline]
    pub(super) fn rotate(&self, job: Runnable) -> Runnable {
        if let Some(mut jobs) = self.lock_if_occupied()
            && let Some(oldest) = jobs.pop_front()
        {
            jobs.push_back(job);
            return oldest;
        }
        job
    }

    /// Moves the older half of the jobs to `loot`.
    pub(super) fn steal_into(&self, loot: &mut Vec<Runnable>) {
        let mut jobs = self.queue.jobs.lock();
        let count = jobs.len().div_ceil(2).min(MAX_STOLEN);
        loot.extend(jobs.drain(..count));
        self.publish(&jobs);
    }

    /// Closes the seat, and gives up its jobs.
    pub(super) fn retire(&self) -> VecDeque<Runnable> {
        let mut jobs = self.queue.jobs.lock();
        self.is_retired.store(true, Relaxed);
        self.queue.length.store(0, Relaxed);
        mem::take(&mut jobs)
    }

    /// Gives back the memory of a spike, once the worker has nothing to do.
    pub(super) fn shrink(&self) {
        self.queue.jobs.lock().shrink_to(KEPT_CAPACITY);
    }

    /// The length, as of some recent moment. For the owner, 0 is exact.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.queue.length.load(Relaxed)
    }

    /// The length, ordered with every push by the lock.
    pub(super) fn exact_len(&self) -> usize {
        self.queue.jobs.lock().len()
    }

    /// Changes whenever the worker starts or wakes a job and has no other.
    #[inline]
    pub(super) fn refills(&self) -> usize {
        self.queue.refills.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_retired(&self) -> bool {
        self.is_retired.load(Relaxed)
    }

    #[inline]
    pub(super) fn count_step(&self) {
        self.steps.store(self.steps() + 1, Relaxed);
    }

    #[inline]
    pub(super) fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    #[inline]
    fn lock_if_occupied(&self) -> Option<MutexGuard<'_, VecDeque<Runnable>>> {
        (self.len() > 0).then(|| self.queue.jobs.lock())
    }

    #[inline]
    fn publish(&self, jobs: &VecDeque<Runnable>) -> usize {
        self.queue.length.store(jobs.len(), Relaxed);
        jobs.len()
    }
}
