//! Runnables that belong to no worker: those from outside the pool, and those with a priority.

use std::iter;
use std::time::Instant;

use cotask_task::Runnable;
use crossbeam_utils::CachePadded;

use self::channel::Channel;
use super::locked_queue::LockedQueue;
use super::run_queue::{Origin, RunQueue};

/// How urgent a task is, for [`CpuThreadPool::with_priority`](crate::CpuThreadPool::with_priority).
///
/// A worker takes a task of the highest priority that has one waiting. A running task is never
/// interrupted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// Runs when there is nothing else.
    Low,
    /// What a task has unless it asks for another.
    #[default]
    Normal,
    /// Runs before anything else.
    High,
}

/// Normal runnables only pass through, on their way to a local queue. The others are run from
/// here, so they need a run queue's order.
#[derive(Default)]
pub(super) struct Injector {
    low: CachePadded<LockedQueue>,
    normal: Channel,
    high: CachePadded<LockedQueue>,
}

impl Injector {
    #[inline]
    pub(super) fn push(&self, priority: Priority, runnable: Runnable, origin: Origin) {
        match self.run_queue(priority) {
            Some(queue) => queue.with(|queue| queue.push(runnable, origin)),
            None => self.normal.push(runnable),
        }
    }

    #[inline]
    pub(super) fn pop(&self, priority: Priority) -> Option<Runnable> {
        match self.run_queue(priority) {
            Some(queue) => queue.with_nonempty(pop_and_shrink)?,
            None => (!self.normal.is_empty()).then(|| self.normal.pop())?,
        }
    }

    #[inline]
    pub(super) fn has(&self, priority: Priority) -> bool {
        self.run_queue(priority).map_or_else(|| !self.normal.is_empty(), |queue| queue.len() > 0)
    }

    /// Takes runnables of normal priority until there are none.
    pub(super) fn drain_normal(&self) -> impl Iterator<Item = Runnable> {
        iter::from_fn(|| self.normal.pop())
    }

    /// See [`RunQueue::end_slice`].
    pub(super) fn end_slice(&self, now: Instant) {
        for queue in [&self.low, &self.high] {
            queue.with_nonempty(|queue| queue.end_slice(now));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.normal.is_empty() && self.low.len() + self.high.len() == 0
    }

    pub(super) fn len(&self) -> usize {
        self.low.len() + self.normal.len() + self.high.len()
    }

    pub(super) fn cancel_all(&self) {
        for priority in [Priority::High, Priority::Normal, Priority::Low] {
            iter::from_fn(|| self.pop(priority)).for_each(drop);
        }
    }

    #[inline]
    fn run_queue(&self, priority: Priority) -> Option<&LockedQueue> {
        match priority {
            Priority::Low => Some(&self.low),
            Priority::Normal => None,
            Priority::High => Some(&self.high),
        }
    }
}

/// These queues have no owner to give back the memory of a spike when it falls idle.
fn pop_and_shrink(queue: &mut RunQueue) -> Option<Runnable> {
    let runnable = queue.pop();
    if queue.len() == 0 {
        queue.shrink();
    }
    runnable
}

#[cfg(not(cotask_loom))]
mod channel {
    use cotask_task::Runnable;
    use crossbeam_channel::{Receiver, Sender, unbounded};

    pub(super) struct Channel(Sender<Runnable>, Receiver<Runnable>);

    impl Default for Channel {
        fn default() -> Self {
            let (sender, receiver) = unbounded();
            Self(sender, receiver)
        }
    }

    impl Channel {
        #[inline]
        pub(super) fn push(&self, runnable: Runnable) {
            self.0.send(runnable).expect("the receiver lives as long as the sender");
        }

        #[inline]
        pub(super) fn pop(&self) -> Option<Runnable> {
            self.1.try_recv().ok()
        }

        #[inline]
        pub(super) fn is_empty(&self) -> bool {
            self.1.is_empty()
        }

        pub(super) fn len(&self) -> usize {
            self.1.len()
        }
    }
}

/// Loom cannot see inside crossbeam, so the models get a plain queue. Its length is a relaxed
/// atomic, which promises no more than the channel does and so leaves the ordering to the pool's
/// own fences.
#[cfg(cotask_loom)]
mod channel {
    use std::collections::VecDeque;

    use cotask_task::__internal::sync::Mutex;
    use cotask_task::__internal::sync::atomic::AtomicUsize;
    use cotask_task::__internal::sync::atomic::Ordering::Relaxed;
    use cotask_task::Runnable;

    #[derive(Default)]
    pub(super) struct Channel(Mutex<VecDeque<Runnable>>, AtomicUsize);

    impl Channel {
        pub(super) fn push(&self, runnable: Runnable) {
            let mut runnables = self.0.lock();
            runnables.push_back(runnable);
            self.1.store(runnables.len(), Relaxed);
        }

        pub(super) fn pop(&self) -> Option<Runnable> {
            let mut runnables = (!self.is_empty()).then(|| self.0.lock())?;
            self.1.store(runnables.len().saturating_sub(1), Relaxed);
            runnables.pop_front()
        }

        pub(super) fn is_empty(&self) -> bool {
            self.len() == 0
        }

        pub(super) fn len(&self) -> usize {
            self.1.load(Relaxed)
        }
    }
}
