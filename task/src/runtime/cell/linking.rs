//! A cell's node in the tree of jobs. The cell owns one count of it, from when it is set until the
//! cell is freed. Ending a node lets go of `LINKED`, so whoever borrows the node through the cell
//! must hold some other share.

use std::mem::{self, ManuallyDrop};
use std::ptr;

use super::raw::RawCell;
use super::reference::CellLink;
use super::roster::Roster;
use super::runnable::RunnableId;
use super::state::LINKED;
use crate::frame::AsyncBacktrace;
use crate::notify::event::Wait;
use crate::runtime::job::{ChildKind, Node, Outcome};
use crate::runtime::{Alarm, blocked, current};
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

impl RawCell {
    /// The caller must not use this after it has let go of the cell.
    #[inline]
    pub(super) fn existing_node(&self) -> Option<&Node> {
        // SAFETY: an owner keeps the cell allocated, and the cell its node.
        unsafe { self.header().node.load(Acquire).as_ref() }
    }

    /// The node, which is made if there is none.
    pub(super) fn node(&self) -> &Node {
        self.existing_node().unwrap_or_else(|| {
            self.link();
            self.existing_node().expect("some thread has linked it")
        })
    }

    /// Tells the caller's clock that the caller is about to wait for this task.
    ///
    /// # Panics
    ///
    /// If waiting would block the only thread that can run the task.
    #[inline]
    pub(super) fn announce_wait(self) {
        // A promise has no executor.
        let Some(executor) = &self.header().executor else { return };
        blocked::check_can_wait_for(executor);
        current::with_clock(|clock| {
            let end =
                || (RunnableId::of(self), Box::pin(Wait::new(self.node().end_event())) as Alarm);
            clock.into_iter().for_each(|clock| clock.note_wait(executor, &end));
        });
    }

    pub(super) fn end_node(self, outcome: Outcome) {
        if let Some(node) = self.existing_node() {
            node.finish(outcome);
        }
    }

    /// Gives the cell a node, under `parent` if there is one, and sets `state`.
    ///
    /// # Safety
    ///
    /// The cell has no node, and no other thread knows it yet.
    pub(super) unsafe fn link_unshared(
        self,
        state: u64,
        awaited_from: Option<AsyncBacktrace>,
        held_above: usize,
        parent: Option<(&Node, ChildKind)>,
    ) {
        self.state().set_unshared(LINKED | state);
        // SAFETY: we set `LINKED`.
        let mut node =
            Node::for_cell(unsafe { CellLink::from_raw(self) }, awaited_from, held_above);
        // Before the parent shows the cell to other threads.
        self.header().node.store(node.as_ptr(), Relaxed);
        if let Some((parent, kind)) = parent {
            node.begin_under(parent, kind);
        }
        // The count is the cell's.
        mem::forget(node);
    }

    /// Gives the cell a node, unless another thread does so first.
    fn link(self) {
        let node = Node::unbound();
        let slot = &self.header().node;
        if slot.compare_exchange(ptr::null_mut(), node.as_ptr(), Release, Relaxed).is_err() {
            return;
        }
        // The count is the cell's.
        let node = ManuallyDrop::new(node);
        // From this transition on, finishers and cancellers see the node. Catch up on any before
        // it.
        let before = self.state().set(LINKED);
        // SAFETY: we set `LINKED`, as only the thread that installs the node does.
        node.bind(unsafe { CellLink::from_raw(self) });
        match before.outcome() {
            Some(outcome) => node.finish(outcome),
            None if before.is_cancelled() => node.cancel(),
            None => {}
        }
    }
}

/// A started task as a job, lent for one poll or for the drop of its captures.
#[derive(Clone, Copy)]
pub(crate) struct TaskRef<'a>(pub(super) &'a RawCell);

/// Answers [`TaskRef::is_cancelled`] in one load.
#[derive(Clone, Copy)]
pub(crate) struct CancelFlag<'a>(&'a super::state::State);

impl CancelFlag<'_> {
    #[inline(always)]
    pub(crate) fn is_set(self) -> bool {
        self.0.load().is_cancelled()
    }
}

impl<'a> TaskRef<'a> {
    #[inline]
    pub(crate) fn is_cancelled(self) -> bool {
        self.0.state().load().is_cancelled()
    }

    #[inline(always)]
    pub(crate) fn cancel_flag(self) -> CancelFlag<'a> {
        CancelFlag(self.0.state())
    }

    pub(crate) fn is_stranded(self) -> bool {
        self.0.state().load().is_stranded()
    }

    /// Lets a shutdown find a task that looks for cancellation, even if it never suspends.
    pub(crate) fn enrol(self) {
        if self.0.state().load().has_started() {
            Roster::enrol(*self.0);
        }
    }

    #[inline]
    pub(crate) fn existing_node(self) -> Option<&'a Node> {
        self.0.existing_node()
    }

    pub(crate) fn node(self) -> &'a Node {
        self.enrol();
        self.0.node()
    }
}
