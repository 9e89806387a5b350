//! A run queue that several threads can reach.

use cotask_task::__internal::sync::Mutex;
use cotask_task::__internal::sync::atomic::AtomicUsize;
use cotask_task::__internal::sync::atomic::Ordering::Relaxed;

use super::run_queue::RunQueue;

/// A [`RunQueue`] under a lock, whose length can be read without taking the lock.
#[derive(Default)]
pub(super) struct LockedQueue {
    queue: Mutex<RunQueue>,
    len: AtomicUsize,
}

impl LockedQueue {
    /// Lends the queue. `access` must not drop a runnable, since that runs the task's destructors.
    #[inline]
    pub(super) fn with<R>(&self, access: impl FnOnce(&mut RunQueue) -> R) -> R {
        let mut queue = self.queue.lock();
        let before = queue.len();
        let result = access(&mut queue);
        if queue.len() != before {
            self.len.store(queue.len(), Relaxed);
        }
        result
    }

    /// [`Self::with`], unless the queue looks empty.
    #[inline]
    pub(super) fn with_nonempty<R>(&self, access: impl FnOnce(&mut RunQueue) -> R) -> Option<R> {
        (self.len() > 0).then(|| self.with(access))
    }

    /// The length, as of some recent moment.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// The length, ordered with every push by the lock.
    pub(super) fn exact_len(&self) -> usize {
        self.queue.lock().len()
    }
}
