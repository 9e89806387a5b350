//! The typed ends of a cell: the one that starts or resolves it, and the one that takes its result.

use std::future;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr;
use std::task::{Poll, Waker};

use super::raw::{self, RawCell};
use super::reference::CellRef;
use super::runnable::{self, Runnable};
use super::state::{ACTIVE, HANDLE, HELD, IN_SCOPE, MUST_FINISH, PROMISE, REF};
use crate::context::TaskContext;
use crate::failure::Try;
use crate::frame::AsyncBacktrace;
use crate::runtime::executor::fallback;
use crate::runtime::job::{ActiveJob, ChildKind, Node, NodeRef, Outcome, Owned, hold_for_child};
use crate::runtime::{Executor, ExecutorRef, current};

/// Holds `HANDLE`, on a cell whose result is a `Try<T>`.
pub(crate) struct JoinHandle<T> {
    cell: RawCell,
    output: PhantomData<fn() -> T>,
}

/// A cell that nobody else knows yet. Dropping it only drops its future.
pub(crate) struct Unstarted<T> {
    runnable: Runnable,
    handle: JoinHandle<T>,
}

/// Holds one `REF`, on a cell with no future that waits for a `Try<T>`.
pub(crate) struct Resolver<T> {
    cell: CellRef,
    /// Invariant, since the handle at the other end must agree on `T`.
    output: PhantomData<fn(T) -> T>,
}

/// Runs clean-up on `executor`, where nothing can cancel it.
pub fn spawn_must_finish(work: impl Future<Output = ()> + Send + 'static, executor: ExecutorRef) {
    Unstarted::with_state(work, executor, MUST_FINISH).start(TaskContext::new());
}

/// Runs clean-up whose owner has been dropped, as a child that `adopter` waits for.
pub(crate) fn adopt(
    work: impl Future<Output = ()> + Send + 'static,
    context: TaskContext,
    adopter: Option<&ActiveJob<'_>>,
) {
    let executor = adopter.map_or_else(fallback::executor, ActiveJob::home);
    let parent = adopter.map(|job| (job.node(), ChildKind::Running));
    let (first_step, handle) =
        Unstarted::with_state(work, executor, MUST_FINISH).link(context, 0, None, 0, parent);
    handle.submit(first_step);
}

#[inline]
pub(crate) fn unresolved<T: Send + 'static>() -> (Resolver<T>, JoinHandle<T>) {
    let cell = RawCell::new(future::pending::<T>(), None, HANDLE | PROMISE | REF);
    (
        Resolver { cell: CellRef(cell), output: PhantomData },
        JoinHandle { cell, output: PhantomData },
    )
}

impl<T: Send + 'static> Unstarted<T> {
    #[inline]
    pub(crate) fn new(
        future: impl Future<Output = T> + Send + 'static,
        executor: ExecutorRef,
    ) -> Self {
        Self::with_state(future, executor, 0)
    }

    #[inline]
    fn with_state(
        future: impl Future<Output = T> + Send + 'static,
        executor: ExecutorRef,
        state: u64,
    ) -> Self {
        let cell = RawCell::new(future, Some(executor), ACTIVE | HANDLE | state);
        Self {
            // SAFETY: the cell was made with `ACTIVE`.
            runnable: unsafe { Runnable::from_raw(cell) },
            handle: JoinHandle { cell, output: PhantomData },
        }
    }
}

impl<T> Unstarted<T> {
    /// Submits it, as a job with no parent.
    #[inline]
    pub(crate) fn start(self, context: TaskContext) -> JoinHandle<T> {
        let (runnable, handle) = self.bind(context);
        handle.submit(runnable);
        handle
    }

    /// Submits it, as a child of `parent` that `awaiters` await.
    pub(crate) fn start_awaited(
        self,
        context: TaskContext,
        awaiters: AsyncBacktrace,
        parent: Option<&Node>,
    ) -> (JoinHandle<T>, Owned) {
        let place = parent.map(|parent| (parent, ChildKind::Owned));
        let (first_step, handle) =
            self.link(context, HELD, Some(awaiters), current::held_while_waiting(), place);
        let node = Owned::already_under(handle.node(), parent);
        handle.submit(first_step);
        (handle, node)
    }

    /// Submits it, as a child of the scope whose node is `scope`.
    pub(crate) fn start_in_scope(self, context: TaskContext, scope: &Node) -> JoinHandle<T> {
        let place = Some((scope, ChildKind::Running));
        let (first_step, handle) =
            self.link(context, HELD | IN_SCOPE, None, scope.held_above(), place);
        handle.submit(first_step);
        handle
    }

    /// Makes it a lazy child of the scope whose node is `scope`.
    pub(crate) fn defer_in_scope(self, context: TaskContext, scope: &Node) -> JoinHandle<T> {
        let (first_step, handle) =
            self.link(context, HELD | IN_SCOPE, None, scope.held_above(), None);
        handle.cell.node().defer_under(scope, first_step);
        handle
    }

    fn link(
        self,
        context: TaskContext,
        state: u64,
        awaiters: Option<AsyncBacktrace>,
        held_above: usize,
        parent: Option<(&Node, ChildKind)>,
    ) -> (Runnable, JoinHandle<T>) {
        let (runnable, handle) = self.bind(context);
        // SAFETY: the cell is not shared yet.
        unsafe { handle.cell.link_unshared(state, awaiters, held_above, parent) };
        (runnable, handle)
    }

    #[inline]
    fn bind(self, context: TaskContext) -> (Runnable, JoinHandle<T>) {
        // SAFETY: the cell is not shared yet.
        unsafe { self.handle.cell.replace_context(context) };
        (self.runnable, self.handle)
    }
}

impl<T> JoinHandle<T> {
    /// Submits this cell's own `runnable`. The handle keeps the executor alive meanwhile.
    #[inline]
    fn submit(&self, runnable: Runnable) {
        self.cell.executor().submit(runnable);
    }

    #[inline]
    pub(crate) fn node(&self) -> NodeRef {
        if !self.cell.state().load().has(HELD) {
            self.cell.state().set(HELD);
        }
        self.cell.node().share()
    }

    pub(crate) fn cancel(&self) {
        self.cell.cancel();
    }

    #[inline]
    pub(crate) fn outcome(&self) -> Option<Outcome> {
        self.cell.state().load().outcome()
    }

    /// # Panics
    ///
    /// If waiting would block the only thread that can run the task.
    #[inline]
    pub(crate) fn poll_outcome(&mut self, waker: &Waker) -> Poll<Outcome> {
        if let Some(outcome) = self.outcome() {
            return Poll::Ready(outcome);
        }
        self.wait(waker)
    }

    fn wait(&mut self, waker: &Waker) -> Poll<Outcome> {
        self.cell.announce_wait();
        if self.reclaim_waiter() {
            // SAFETY: rule 4: `WAITER` is clear, and stays so if the cell finishes first.
            unsafe {
                self.cell.replace_waiter(Some(waker.clone()));
                if self.cell.state().set_waiter(true) {
                    let state = self.cell.state().load();
                    if state.is_unclaimed() {
                        runnable::note_awaited(self.cell);
                    }
                    if state.has(IN_SCOPE) {
                        hold_for_child(self.cell.node());
                    }
                    return Poll::Pending;
                }
                self.cell.replace_waiter(None);
            }
        }
        Poll::Ready(self.outcome().expect("the cell is done"))
    }

    pub(crate) fn task(&self) -> CellRef {
        CellRef::new(self.cell)
    }

    /// Empties the waiter slot and makes it ours, unless it has gone to a finisher.
    #[inline]
    fn reclaim_waiter(&mut self) -> bool {
        if !self.cell.state().load().has_waiter() {
            return true;
        }
        let reclaimed = self.cell.state().set_waiter(false);
        if reclaimed {
            // SAFETY: rule 4: we cleared `WAITER`.
            drop(unsafe { self.cell.replace_waiter(None) });
        }
        reclaimed
    }

    /// The result, if the cell is done and it has not been taken.
    #[inline]
    pub(crate) fn take_result(&mut self) -> Option<Try<T>> {
        let outcome = self.outcome()?;
        // The finisher may not have ended the node yet, but whoever has the result expects the
        // job to have ended.
        self.cell.end_node(outcome);
        let mut result = None;
        // SAFETY: rule 3: the cell is done and we are its handle.
        unsafe { (self.cell.header().vtable.take_result)(self.cell, (&raw mut result).cast()) };
        result
    }
}

impl<T> Drop for JoinHandle<T> {
    #[inline]
    fn drop(&mut self) {
        let state = self.cell.state().load();
        if state.outcome().is_none() {
            self.reclaim_waiter();
            if state.has(PROMISE) {
                self.cell.cancel();
            }
            if let Some(then) = self.cell.state().release_handle_if_running() {
                // SAFETY: the verdict is fresh.
                return unsafe { self.cell.follow(then) };
            }
        }
        // SAFETY: rule 3: the cell is done and we are its handle.
        unsafe {
            (self.cell.header().vtable.take_result)(self.cell, ptr::null_mut());
            self.cell.release(HANDLE);
        }
    }
}

impl<T> Resolver<T> {
    /// Ends the cell with `result`, or gives that back if the cell has ended already.
    #[inline]
    pub(crate) fn resolve(&self, result: Try<T>) -> Result<(), Try<T>> {
        let cell = self.cell.0;
        if !cell.state().seize() {
            return Err(result);
        }
        let outcome = Outcome::of(&result);
        let mut result = ManuallyDrop::new(result);
        // SAFETY: rule 2: we seized the stage, whose result is a `Try<T>`.
        raw::wake(unsafe {
            (cell.header().vtable.resolve)(cell, (&raw mut result).cast());
            cell.finish(outcome, 0)
        });
        Ok(())
    }

    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        self.cell.0.state().load().is_unclaimed()
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cell.is_cancelled()
    }

    pub(crate) fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) {
        let cell = CellRef::new(self.cell.0);
        self.cell.0.node().on_end(move || {
            if cell.is_cancelled() {
                callback();
            }
        });
    }
}
