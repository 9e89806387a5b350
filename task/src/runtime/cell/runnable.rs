//! The right to poll a cell once.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, ptr};

use super::raw::RawCell;
use super::reference::{wake_or_take, with_waker};
use super::roster::Roster;
use super::state::{ACTIVE, Then};
use crate::registers::with_registers;
use crate::runtime::Executor;
use crate::runtime::executor::fallback::FallbackThread;
use crate::runtime::job::{Node, Outcome};
use crate::runtime::site::{self, Home, JobSource};
use crate::sync::with_replaced;
use crate::{context, frame, stack};

/// One step of a task, as an [`Executor`] receives it.
///
/// Dropping it cancels the task, so that its handle resolves. Clean-up that the task still has to
/// do then runs on a fallback thread.
#[must_use = "dropping a `Runnable` cancels its task"]
pub struct Runnable(RawCell);

/// Identifies the task of a [`Runnable`] for as long as that task lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
pub(super) struct Running {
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

    /// Asks its task to stop. The job must still be run or dropped.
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
        with_waker(self.cell, |waker| {
            // SAFETY: passed on from the caller.
            let poll = || unsafe {
                (header.vtable.poll)(self.cell, self, &mut Context::from_waker(waker))
            };
            let poll = || match tracer {
                None => frame::enter_root(poll),
                Some(roster) => roster.trace(self.cell, poll),
            };
            // SAFETY: rule 5: the context goes with the stage.
            let poll_in = |context: *mut _| context::switch_to(unsafe { &*context }, poll);
            let poll = || header.context.with_mut(poll_in);
            let poll = || site::enter(self, Some(&home), poll);
            with_registers(|registers| {
                with_replaced(&registers.running, ptr::from_ref(self).cast(), poll)
            })
        })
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

impl JobSource for Running {
    fn node(&self) -> &Node {
        // A task that looks for cancellation must be found by a shutdown, even if it never
        // suspends.
        Roster::enrol(self.cell);
        self.cell.node()
    }

    fn shared_node(&self) -> Arc<Node> {
        Roster::enrol(self.cell);
        self.cell.shared_node()
    }

    #[inline]
    fn existing_node(&self) -> Option<&Node> {
        self.cell.existing_node()
    }

    fn is_woken(&self) -> bool {
        self.yielded.get() || self.cell.state().load().is_notified()
    }
}

#[inline]
fn with_running<R>(read: impl FnOnce(&Running) -> R) -> Option<R> {
    // SAFETY: `Running::poll` puts the previous pointer back before its borrow ends.
    unsafe { with_registers(|registers| registers.running.get()).cast::<Running>().as_ref() }
        .map(read)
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
        self.cancel();
        let job = Self(self.0);
        if self.0.must_finish() || self.0.existing_node().is_some_and(|node| node.has_children()) {
            FallbackThread.submit(job);
        } else {
            // This only drops the future. That may wake a waiter, whose job is dropped in turn.
            stack::ensure(|| job.run());
        }
    }
}

impl fmt::Debug for Runnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Runnable").field(&(self.0.header().vtable.name)()).finish()
    }
}
