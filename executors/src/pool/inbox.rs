//! Jobs that belong to no worker: those from outside the pool, and those with a priority.

use cotask_task::Runnable;

use self::channel::Channel;

/// How urgent a task is, for [`CpuThreadPool::with_priority`](crate::CpuThreadPool::with_priority).
///
/// A worker takes a job of the highest priority that has one. A running job is never interrupted.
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

#[derive(Default)]
pub(super) struct Inbox([Channel; 3]);

impl Inbox {
    #[inline]
    pub(super) fn push(&self, priority: Priority, job: Runnable) {
        self.0[priority as usize].push(job);
    }

    #[inline]
    pub(super) fn pop(&self, priority: Priority) -> Option<Runnable> {
        self.has(priority).then(|| self.0[priority as usize].pop()).flatten()
    }

    #[inline]
    pub(super) fn has(&self, priority: Priority) -> bool {
        !self.0[priority as usize].is_empty()
    }

    /// Takes jobs until there are none.
    pub(super) fn drain(&self, priority: Priority) -> impl Iterator<Item = Runnable> {
        std::iter::from_fn(move || self.0[priority as usize].pop())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(Channel::is_empty)
    }

    pub(super) fn len(&self) -> usize {
        self.0.iter().map(Channel::len).sum()
    }

    pub(super) fn cancel_all(&self) {
        for priority in [Priority::High, Priority::Normal, Priority::Low] {
            self.drain(priority).for_each(drop);
        }
    }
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
        pub(super) fn push(&self, job: Runnable) {
            self.0.send(job).expect("the receiver lives as long as the sender");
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

    use cotask_task::__private::sync::Mutex;
    use cotask_task::__private::sync::atomic::AtomicUsize;
    use cotask_task::__private::sync::atomic::Ordering::Relaxed;
    use cotask_task::Runnable;

    #[derive(Default)]
    pub(super) struct Channel(Mutex<VecDeque<Runnable>>, AtomicUsize);

    impl Channel {
        pub(super) fn push(&self, job: Runnable) {
            let mut jobs = self.0.lock();
            jobs.push_back(job);
            self.1.store(jobs.len(), Relaxed);
        }

        pub(super) fn pop(&self) -> Option<Runnable> {
            let mut jobs = (!self.is_empty()).then(|| self.0.lock())?;
            self.1.store(jobs.len().saturating_sub(1), Relaxed);
            jobs.pop_front()
        }

        pub(super) fn is_empty(&self) -> bool {
            self.len() == 0
        }

        pub(super) fn len(&self) -> usize {
            self.1.load(Relaxed)
        }
    }
}
