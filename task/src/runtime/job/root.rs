//! The outermost job of a poll, which decides where all the work beneath it runs.

use super::ActiveJob;
use crate::frame::NameFn;
use crate::runtime::{ExecutorRef, tick};
use crate::sync::global::atomic::Ordering::Relaxed;
use crate::sync::global::atomic::{AtomicBool, AtomicU32};

/// One poll of a job that is not part of another.
pub(crate) struct Root<'a> {
    pub(crate) home: &'a Home<'a>,
    /// The job that the thread was in when it began this poll.
    pub(crate) enclosing: Option<&'a ActiveJob<'a>>,
    /// 0 until it is asked for.
    id: AtomicU32,
    /// Part of a fork has been made to yield, so the parts on other threads should follow at once.
    is_yielding: AtomicBool,
}

/// Where a root's children run.
#[derive(Clone, Copy)]
pub(crate) enum Home<'a> {
    /// On the executor of this started task.
    Executor(&'a ExecutorRef, &'static NameFn),
    Thread(ThreadHome),
    /// In place, on a queue that the root itself runs.
    Hosted,
}

/// A blocked thread, whose executor is made on demand.
#[derive(Clone, Copy)]
pub(crate) struct ThreadHome {
    pub(crate) make_executor: fn() -> ExecutorRef,
    pub(crate) existing_executor: fn() -> Option<ExecutorRef>,
    /// That of the future which the thread is blocked on.
    pub(crate) name: NameFn,
}

impl<'a> Root<'a> {
    #[inline(always)]
    pub(super) fn new(home: &'a Home<'a>, enclosing: Option<&'a ActiveJob<'a>>) -> Self {
        Self { home, enclosing, id: AtomicU32::new(0), is_yielding: AtomicBool::new(false) }
    }

    pub(crate) fn is_yielding(&self) -> bool {
        self.is_yielding.load(Relaxed)
    }

    pub(crate) fn begin_yielding(&self) {
        self.is_yielding.store(true, Relaxed);
    }

    pub(crate) fn end_yielding(&self) {
        self.is_yielding.store(false, Relaxed);
    }

    /// Tells this poll from any other recent one.
    pub(crate) fn id(&self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        if self.id.load(Relaxed) == 0 {
            _ = self.id.compare_exchange(0, NEXT.fetch_add(2, Relaxed), Relaxed, Relaxed);
        }
        self.id.load(Relaxed)
    }
}

impl ThreadHome {
    pub(crate) fn executor(self) -> ExecutorRef {
        // Tasks can be queued from now on, and the root must yield to them.
        tick::resume();
        (self.make_executor)()
    }
}
