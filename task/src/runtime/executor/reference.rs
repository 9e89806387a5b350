//! A shared reference to any executor.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Clock, Executor, LocalQueue};
use crate::failure::contain;
use crate::runtime::{Roster, Runnable};

/// A cheap reference to an executor. References to the same executor are equal.
///
/// It does not keep the executor running: work that is sent through it to one that has closed
/// resolves as cancelled.
#[derive(Clone)]
pub struct ExecutorRef(Arc<Inner>);

/// Every task holds a count of one of these. An executor can give each of its threads its own, so
/// that they do not share a reference count. The alignment keeps that count off the cache line of
/// the fields, which other threads read.
#[repr(align(64))]
struct Inner {
    executor: Arc<dyn Executor>,
    roster: Option<Arc<Roster>>,
    clock: Option<Arc<dyn Clock>>,
    /// It only takes the place of a missing executor, so `current_executor` does not give it.
    is_stand_in: bool,
}

impl ExecutorRef {
    /// A reference to `executor`.
    #[inline]
    pub fn new<E: Executor + Clone>(executor: &E) -> Self {
        executor
            .executor_ref()
            .unwrap_or_else(|| Self::with_own_count(Arc::new(executor.clone()), false))
    }

    /// A reference to the executor in `executor`, with a reference count of its own.
    pub fn from_arc(executor: Arc<dyn Executor>) -> Self {
        Executor::executor_ref(&*executor).unwrap_or_else(|| Self::with_own_count(executor, false))
    }

    pub(crate) fn stand_in(executor: Arc<dyn Executor>) -> Self {
        Self::with_own_count(executor, true)
    }

    fn with_own_count(executor: Arc<dyn Executor>, is_stand_in: bool) -> Self {
        Self(Arc::new(Inner {
            roster: executor.roster(),
            clock: executor.clock(),
            executor,
            is_stand_in,
        }))
    }

    /// A clone, or else the reference that the executor keeps for the calling thread.
    #[inline]
    pub(crate) fn for_this_thread(&self) -> Self {
        Executor::executor_ref(&*self.0.executor).unwrap_or_else(|| self.clone())
    }

    #[inline]
    pub(crate) fn identity(&self) -> *const () {
        Arc::as_ptr(&self.0.executor).cast()
    }

    pub(crate) fn is_stand_in(&self) -> bool {
        self.0.is_stand_in
    }

    /// The queue, if this is one that has no thread of its own.
    pub(crate) fn as_local_queue(&self) -> Option<&LocalQueue> {
        (&*self.0.executor as &dyn Any).downcast_ref()
    }

    #[inline]
    pub(crate) fn borrow_roster(&self) -> Option<&Roster> {
        self.0.roster.as_deref()
    }

    #[inline]
    pub(crate) fn borrow_clock(&self) -> Option<&dyn Clock> {
        self.0.clock.as_deref()
    }
}

impl Executor for ExecutorRef {
    #[inline]
    fn submit(&self, runnable: Runnable) {
        // The caller may be halfway through cancelling a tree, or waking a list of tasks.
        contain(|| self.0.executor.submit(runnable));
    }

    #[inline]
    fn executor_ref(&self) -> Option<ExecutorRef> {
        Some(self.clone())
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        self.0.clock.clone()
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        self.0.roster.clone()
    }

    fn block_in_place(&self, wait: &mut dyn FnMut()) {
        self.0.executor.block_in_place(wait);
    }

    fn has_waiting_work(&self) -> bool {
        self.0.executor.has_waiting_work()
    }

    fn is_held_by_current_thread(&self) -> bool {
        self.0.executor.is_held_by_current_thread()
    }
}

impl PartialEq for ExecutorRef {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for ExecutorRef {}

impl Hash for ExecutorRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for ExecutorRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ExecutorRef({:p})", self.identity())
    }
}
