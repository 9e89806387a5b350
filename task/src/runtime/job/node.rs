//! A job's place in the tree, through which it is cancelled and waited for from outside its poll.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};

use super::JobState;
use super::cancel::Subscription;
use super::children::Children;
use super::hold::HiddenHolds;
use super::host::Host;
use super::reference::{Count, NodeRef};
use super::state::State;
use crate::frame::AsyncBacktrace;
use crate::notify::event::{Event, Listener};
use crate::runtime::Runnable;
use crate::runtime::cell::CellLink;
use crate::runtime::park::BlockingProbe;
use crate::sync::Mutex;

/// About what a started task takes besides its frames: a node, a cell and a backtrace.
const TASK_BYTES: usize = 512;

pub(crate) struct Node {
    pub(super) state: State,
    pub(super) links: Mutex<Links>,
    pub(super) count: Count,
    origin: Origin,
    /// For a started task or a scope, the bytes that count against the stack limit above it.
    held_above: usize,
}

/// What a backtrace finds above a node.
enum Origin {
    /// A job that runs in place, whose tasks are listed with the started task that it is in.
    InPlace,
    /// A task that was started or launched, which nothing is known to await.
    Started,
    /// A task that these await, up to the started task that they are in.
    AwaitedFrom(AsyncBacktrace),
}

#[derive(Default)]
pub(super) struct Links {
    pub(super) parent: Option<ParentLink>,
    pub(super) children: Children,
    /// How many of the children are [`ChildKind::Running`].
    pub(super) running: usize,
    pub(super) until_end: UntilEnd,
    pub(super) host: Option<Arc<Host>>,
}

/// What a node lets go of when it ends.
#[derive(Default)]
pub(super) struct UntilEnd {
    pub(super) cell: Option<CellLink>,
    /// The first step of a lazy task.
    pub(super) first_step: Option<Runnable>,
    /// Whoever polls the job, while that waits for its children.
    pub(super) waker: Option<Waker>,
    pub(super) rare: Option<Box<Rare>>,
}

/// What few nodes need.
#[derive(Default)]
pub(super) struct Rare {
    /// Set when the node ends.
    pub(super) ended: Option<Arc<Event>>,
    pub(super) subscription: Option<Subscription>,
    pub(super) hidden_holds: HiddenHolds,
    /// For each foreign waker that a future has parked with, by the address of its data.
    probes: BTreeMap<usize, BlockingProbe>,
}

#[derive(Clone)]
pub(super) struct ParentLink {
    pub(super) node: NodeRef,
    pub(super) key: usize,
}

pub(super) struct Child {
    pub(super) node: NodeRef,
    pub(super) kind: ChildKind,
}

/// Whether a parent waits for a child. It cancels all of them alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ChildKind {
    /// It does not, since a future in its body awaits the child.
    Owned,
    /// It does not, since the child is lazy and has not started.
    Dormant,
    /// It does. The child was launched or adopted.
    Running,
}

impl Links {
    pub(super) fn rare(&mut self) -> &mut Rare {
        self.until_end.rare.get_or_insert_default()
    }
}

impl Node {
    #[inline(always)]
    fn create(state: State, cell: Option<CellLink>, origin: Origin, held_above: usize) -> NodeRef {
        NodeRef::new(|count| {
            let until_end = UntilEnd { cell, ..UntilEnd::default() };
            Self {
                state,
                links: Mutex::new(Links { until_end, ..Links::default() }),
                count,
                origin,
                held_above,
            }
        })
    }

    pub(crate) fn in_place() -> NodeRef {
        Self::create(State::new(false), None, Origin::InPlace, 0)
    }

    /// The parent of a scope's children.
    pub(crate) fn for_scope(held_above: usize) -> NodeRef {
        Self::create(State::new(false), None, Origin::InPlace, held_above)
    }

    /// The root of a tree that no cancellation reaches.
    pub(super) fn shield() -> NodeRef {
        Self::create(State::new(true), None, Origin::InPlace, 0)
    }

    /// For a cell that others know already. [`Self::bind`] must follow.
    pub(crate) fn unbound() -> NodeRef {
        Self::create(State::new(false), None, Origin::Started, 0)
    }

    pub(crate) fn for_cell(
        cell: CellLink,
        awaited_from: Option<AsyncBacktrace>,
        held_above: usize,
    ) -> NodeRef {
        let origin = awaited_from.map_or(Origin::Started, Origin::AwaitedFrom);
        Self::create(State::new(false), Some(cell), origin, held_above.saturating_add(TASK_BYTES))
    }

    /// Joins the node to its cell.
    pub(crate) fn bind(&self, cell: CellLink) {
        let mut links = self.links.lock();
        let missed_cancel = self.is_cancelled().then(|| cell.upgrade());
        // A node that has ended takes no link, which must not be dropped under the lock.
        let mut unused = Some(cell);
        if !self.state.has_ended() {
            links.until_end.cell = unused.take();
        }
        drop(links);
        if let Some(cell) = missed_cancel {
            cell.cancel();
        }
    }

    pub(crate) fn state(&self) -> JobState {
        self.state.as_seen_by_users()
    }

    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.state.is_cancelled()
    }

    #[inline]
    pub(crate) fn held_above(&self) -> usize {
        self.held_above
    }

    pub(super) fn runs_in_place(&self) -> bool {
        matches!(self.origin, Origin::InPlace)
    }

    pub(crate) fn is_shielded(&self) -> bool {
        self.state.is_shielded()
    }

    /// Whether one of its children has ended without a value.
    pub(crate) fn was_cut_short(&self) -> bool {
        self.state.was_cut_short()
    }

    /// An event that is set when the node ends.
    pub(crate) fn end_event(&self) -> Arc<Event> {
        let mut links = self.links.lock();
        if self.state.has_ended() {
            return Event::already_set();
        }
        links.rare().ended.get_or_insert_default().clone()
    }

    pub(crate) fn on_end(&self, callback: impl FnOnce() + Send + 'static) {
        self.end_event().on_set(callback);
    }

    /// Whether it has work to wait for that no future in its body awaits.
    #[inline]
    pub(crate) fn has_running_children(&self) -> bool {
        self.state.is_parent() && self.links.lock().running > 0
    }

    /// Waits for adopted work, once the body has gone.
    pub(super) fn poll_adopted(&self, waker: &Waker) -> Poll<()> {
        self.poll_until(waker, |links| {
            self.state.begin_waiting(links);
            links.running == 0
        })
    }

    /// Waits for the node to end. Only its owner may, since there is room for one waker.
    pub(crate) fn poll_end(&self, waker: &Waker) -> Poll<()> {
        if self.state.has_ended() {
            return Poll::Ready(());
        }
        self.poll_until(waker, |_| self.state.has_ended())
    }

    /// Wakes whoever last called [`Self::poll_end`].
    pub(crate) fn wake_owner(&self) {
        let waker = self.links.lock().until_end.waker.take();
        waker.into_iter().map(Listener::Wake).for_each(Listener::notify);
    }

    fn poll_until(&self, waker: &Waker, is_ready: impl FnOnce(&mut Links) -> bool) -> Poll<()> {
        // Declared first, so that a waker is neither cloned nor dropped under the lock.
        let mut waker = Some(waker.clone());
        let mut links = self.links.lock();
        if is_ready(&mut links) {
            return Poll::Ready(());
        }
        mem::swap(&mut links.until_end.waker, &mut waker);
        Poll::Pending
    }

    /// Adds the tasks that await this one across hops, looking through at most `jobs` jobs.
    pub(crate) fn add_awaiters(&self, trace: &mut AsyncBacktrace, jobs: usize) {
        let Origin::AwaitedFrom(nearest) = &self.origin else { return };
        let mut awaiters = nearest.clone();
        for node in self.ancestors().take(jobs) {
            match &node.origin {
                Origin::InPlace => {}
                Origin::Started => break,
                Origin::AwaitedFrom(further) => awaiters.extend(further),
            }
        }
        awaiters.abridge();
        trace.extend(&awaiters);
    }

    pub(crate) fn take_probe(&self, waker: &Waker) -> BlockingProbe {
        self.links.lock().rare().probes.remove(&waker.data().addr()).unwrap_or_default()
    }

    pub(crate) fn keep_probe(&self, waker: &Waker, probe: BlockingProbe) {
        self.links.lock().rare().probes.insert(waker.data().addr(), probe);
    }
}
