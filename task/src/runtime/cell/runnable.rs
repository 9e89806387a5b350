//! The right to poll a cell once.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::task::{Poll, Waker};
use std::{fmt, ptr};

use super::TaskRef;
use super::raw::RawCell;
use super::reference::{wake_or_take, with_waker};
use super::roster::Roster;
use super::state::{ACTIVE, Then};
use crate::runtime::Executor;
use crate::runtime::executor::fallback::FallbackThread;
use crate::runtime::job::{ActiveJob, Home, NodeSlot, Outcome, Trigger};
use crate::sync::{per_thread, with_replaced};
use crate::{context, frame, stack};

per_thread! {
    /// Null, or the innermost poll of a started task on this stack.
    static RUNNING: Cell<*const Running> = Cell::new(ptr::null());
}

/// One step of a task, as an [`Executor`] receives it.
///
/// Dropping it cancels the task, so that its handle resolves. A task that has not started is
/// dropped there and then. Any other is dropped on a fallback thread, which also runs its clean-up.
#[must_use = "dropping a `Runnable` cancels its task"]
pub struct Runnable(RawCell);

/// Identifies the task of a [`Runnable`] for as long as that task lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RunnableId(usize);

/// What a step leaves for its executor to do, from [`Runnable::step`].
#[derive(Debug)]
#[must_use = "dropping a `Runnable` cancels its task"]
pub enum Next {
    /// Nothing.
    Idle,
    /// The task yielded, and belongs at the back of the queue.
    Yielded(Runnable),
    /// The task waits for this one, which had not started. It is a good one to run next.
    Awaits(RunnableId),
    /// The task ended, and woke this one on the same executor.
    Resumes(Runnable),
}

/// One poll of a cell.
struct Running {
    cell: RawCell,
    /// A task that wakes itself from its own thread needs no atomic.
    yielded: Cell<bool>,
    awaited: Cell<Option<RunnableId>>,
}

impl Runnable {
    /// # Safety
    ///
    /// The caller holds `ACTIVE`, and gives it up.
    #[inline]
    pub(super) unsafe fn from_raw(cell: RawCell) -> Self {
        Self(cell)
    }

    /// Polls the task until it suspends or ends. The task's panic goes to its handle, not up from
    /// here.
    pub fn run(self) {
        if let Next::Yielded(next) | Next::Resumes(next) = self.step() {
            next.submit();
        }
    }

    /// Like [`run`](Self::run), but returns what follows instead of submitting it, so that the
    /// executor can take a short cut.
    #[inline]
    pub fn step(self) -> Next {
        let cell = ManuallyDrop::new(self).0;
        let roster = cell.executor().borrow_roster();
        let is_watched = roster.is_some_and(Roster::is_watching);
        if is_watched && roster.is_some_and(Roster::is_cancelling) {
            cell.cancel_unless_shielded();
        }
        if !cell.state().begin_poll() {
            // SAFETY: we hold `ACTIVE`.
            unsafe { cell.release(ACTIVE) };
            return Next::Idle;
        }
        let running = Running { cell, yielded: Cell::new(false), awaited: Cell::new(None) };
        let tracer = roster.filter(|roster| is_watched && roster.is_tracing());
        // SAFETY: `begin_poll` gave us the stage, and we hold `ACTIVE` until the last line.
        unsafe {
            match running.poll(tracer) {
                Poll::Ready(outcome) => finish(cell, outcome),
                Poll::Pending => running.suspend(),
            }
        }
    }

    /// The identity of its task.
    #[inline]
    pub fn id(&self) -> RunnableId {
        RunnableId::of(self.0)
    }

    /// Whether its task has been polled before. An executor can use this to tell a task that has
    /// just been started from one that has been woken.
    #[inline]
    pub fn has_started(&self) -> bool {
        !self.0.state().load().is_unclaimed()
    }

    /// Asks its task to stop. The runnable must still be run or dropped.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    pub(crate) fn submit(self) {
        // The cell, and its hold on the executor, may be gone before `submit` returns.
        self.0.executor().clone().submit(self);
    }
}

impl RunnableId {
    #[inline]
    pub(super) fn of(cell: RawCell) -> Self {
        Self(cell.0.addr().get())
    }
}

/// # Safety
///
/// The caller gives up `ACTIVE`, and the stage has ended with `outcome`.
#[inline]
unsafe fn finish(cell: RawCell, outcome: Outcome) -> Next {
    Roster::withdraw(cell);
    let executor = cell.executor().identity();
    // SAFETY: passed on from the caller.
    let waiter = unsafe { cell.finish(outcome, ACTIVE) };
    let shares_executor = |waiter: RawCell| waiter.executor().identity() == executor;
    waiter
        .and_then(|waiter| wake_or_take(waiter, shares_executor))
        .map_or(Next::Idle, Next::Resumes)
}

impl Running {
    /// # Safety
    ///
    /// The caller owns the stage.
    #[inline(always)]
    unsafe fn poll(&self, tracer: Option<&Roster>) -> Poll<Outcome> {
        let header = self.cell.header();
        let home = Home::Executor(self.cell.executor(), &header.vtable.name);
        // A task keeps its own node, so this one stays empty.
        let unused = ManuallyDrop::new(NodeSlot::new());
        let in_job = |job: &ActiveJob<'_>| {
            let cell = self.cell;
            // SAFETY: passed on from the caller.
            let poll = move || unsafe { (cell.header().vtable.poll)(cell, job) };
            let poll = move || match tracer {
                None => frame::enter_root(poll),
                Some(roster) => roster.trace(cell, poll),
            };
            // SAFETY: rule 5: the context goes with the stage.
            header.context.with_mut(|context| context::switch_to(unsafe { &*context }, poll))
        };
        let poll = |waker: &Waker| {
            let trigger = Trigger::Task(TaskRef(&self.cell));
            ActiveJob::enter_root(&home, trigger, &unused, waker, in_job)
        };
        // SAFETY: the cell has no destructor, so it lasts as long as the thread that is in this
        // call.
        let running = unsafe { &*RUNNING.with(ptr::from_ref) };
        with_replaced(running, self, || with_waker(self.cell, poll))
    }

    /// # Safety
    ///
    /// The caller gives up `ACTIVE`.
    #[inline]
    unsafe fn suspend(&self) -> Next {
        Roster::enrol(self.cell);
        if self.yielded.get() || self.cell.state().end_poll() == Then::Submit {
            return Next::Yielded(Runnable(self.cell));
        }
        self.awaited.get().map_or(Next::Idle, Next::Awaits)
    }
}

#[inline]
fn with_running<R>(read: impl FnOnce(&Running) -> R) -> Option<R> {
    // SAFETY: `Running::poll` puts the previous pointer back before its borrow ends.
    unsafe { RUNNING.with(Cell::get).as_ref() }.map(read)
}

/// Whether the task that this thread is polling has been woken during that poll.
pub(crate) fn is_running_task_woken() -> bool {
    with_running(|running| running.yielded.get() || running.cell.state().load().is_notified())
        .unwrap_or(false)
}

/// Records a wake of the task that this thread is polling, and returns whether it was that one.
#[inline]
pub(super) fn note_self_wake(cell: RawCell) -> bool {
    with_running(|running| (running.cell == cell).then(|| running.yielded.set(true)))
        .flatten()
        .is_some()
}

#[inline]
pub(super) fn note_awaited(cell: RawCell) {
    with_running(|running| running.awaited.set(Some(RunnableId::of(cell))));
}

impl Drop for Runnable {
    fn drop(&mut self) {
        let runnable = Self(self.0);
        if self.0.state().load().has_started() || self.0.must_finish() {
            // This may be inside a wake, under a lock that the task's destructors need.
            self.0.interrupt();
            FallbackThread.submit(runnable);
        } else {
            // Dropping the captures may wake a waiter, whose runnable is dropped in turn.
            stack::ensure(|| {
                runnable.cancel();
                runnable.run();
            });
        }
    }
}

impl fmt::Debug for Runnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runnable").field(&(self.0.header().vtable.name)()).finish()
    }
}
