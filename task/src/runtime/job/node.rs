//! One job's place in the tree: its state, and the work that it stands for.

use std::pin::Pin;
use std::sync::Arc;
use std::task::Waker;

use slab::Slab;

use super::JobState;
use crate::event::Event;
use crate::frame::AsyncBacktrace;
use crate::runtime::cell::CellLink;
use crate::runtime::{ExecutorRef, LocalQueue, Runnable};
use crate::sync::Mutex;
use crate::sync::atomic::AtomicU16;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(super) type Flags = u16;

/// A lazy job that has not been started.
pub(super) const NEW: Flags = 1 << 0;
pub(super) const CANCELLED: Flags = 1 << 1;
/// Nothing polls its body any more. It ends when its children have.
pub(super) const CLOSED: Flags = 1 << 2;
pub(super) const ENDED: Flags = 1 << 3;
/// An [`Owned`](super::Owned) awaits it.
pub(super) const OWNED: Flags = 1 << 4;
/// It holds a value or a panic that its owner has not collected.
pub(super) const HAS_RESULT: Flags = 1 << 5;
/// One of its children ended without a value.
pub(super) const CUT_SHORT: Flags = 1 << 6;
/// It is clean-up, or part of some, which a shutdown lets finish.
pub(super) const SHIELDED: Flags = 1 << 7;
/// It has, or has had, a child.
pub(super) const PARENT: Flags = 1 << 8;
/// It has been asked to run its children in place.
const HOST: Flags = 1 << 9;

pub(crate) type GuardedWork = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(crate) struct Node {
    /// Read without the lock. Once the node is in a tree or has run, changed only under it.
    flags: AtomicU16,
    pub(super) links: Mutex<Links>,
    pub(super) ended: Event,
    awaited_from: AsyncBacktrace,
}

#[derive(Default)]
pub(super) struct Links {
    pub(super) parent: Option<ParentLink>,
    pub(super) children: Slab<Child>,
    /// How many of the children are `Standing::Running`.
    pub(super) running: usize,
    /// Whether a child has come since the last claim.
    pub(super) has_unclaimed: bool,
    /// Whether the job waits for its children: it is winding down, or its body has ended.
    pub(super) is_waiting: bool,
    /// Whoever polls this job, while it waits for its children or for an interrupt.
    pub(super) waker: Option<Waker>,
    pub(super) work: Work,
}

#[derive(Clone)]
pub(super) struct ParentLink {
    pub(super) node: Arc<Node>,
    pub(super) key: usize,
}

pub(super) struct Child {
    pub(super) node: Arc<Node>,
    pub(super) standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// Lazy and unstarted, so not waited for.
    Dormant,
    Running,
    /// Ended, with a result that the parent's body has yet to collect.
    Offering,
}

pub(super) enum Work {
    /// A boundary or a scope's children. With no executor around, it runs its children itself.
    InPlace { host: Option<Host> },
    /// A started task, and its first step while it is lazy.
    Cell { link: Option<CellLink>, lazy: Option<Runnable> },
    /// A future that must finish. It is absent while it is polled, and once it has been claimed.
    Guard(Option<GuardedWork>),
}

impl Default for Work {
    fn default() -> Self {
        Self::InPlace { host: None }
    }
}

pub(super) struct Host {
    pub(super) queue: Arc<LocalQueue>,
    executor: ExecutorRef,
}

impl Node {
    fn new(work: Work, flags: Flags, awaited_from: AsyncBacktrace) -> Arc<Self> {
        Arc::new(Self {
            flags: AtomicU16::new(flags),
            links: Mutex::new(Links { work, ..Links::default() }),
            ended: Event::default(),
            awaited_from,
        })
    }

    pub(crate) fn in_place() -> Arc<Self> {
        Self::new(Work::default(), 0, AsyncBacktrace::default())
    }

    /// The root of a tree that no cancellation reaches.
    pub(super) fn shield() -> Arc<Self> {
        Self::new(Work::default(), SHIELDED, AsyncBacktrace::default())
    }

    pub(crate) fn guard() -> Arc<Self> {
        Self::new(Work::Guard(None), 0, AsyncBacktrace::default())
    }

    /// For a cell that others know already. [`Self::bind`] must follow.
    pub(crate) fn unbound() -> Arc<Self> {
        Self::new(Work::Cell { link: None, lazy: None }, 0, AsyncBacktrace::default())
    }

    pub(crate) fn for_cell(link: CellLink, awaited_from: AsyncBacktrace) -> Arc<Self> {
        Self::new(Work::Cell { link: Some(link), lazy: None }, 0, awaited_from)
    }

    #[inline]
    pub(super) fn has(&self, flags: Flags) -> bool {
        self.flags.load(Acquire) & flags != 0
    }

    /// The second argument shows that the caller holds the lock.
    pub(super) fn change_flags(&self, _: &mut Links, set: Flags, clear: Flags) {
        self.flags.store(self.flags.load(Relaxed) & !clear | set, Release);
    }

    /// For a node that is in no tree and has not run, whose flags nothing else can be changing.
    pub(super) fn set_first_flags(&self, flags: Flags) {
        self.flags.store(self.flags.load(Relaxed) | flags, Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.has(CANCELLED)
    }

    pub(crate) fn is_shielded(&self) -> bool {
        self.has(SHIELDED)
    }

    pub(crate) fn was_cut_short(&self) -> bool {
        self.has(CUT_SHORT)
    }

    /// Exact within a poll of a job that has a body, since only those polls give it children.
    #[inline]
    pub(super) fn has_had_children(&self) -> bool {
        self.has(PARENT)
    }

    pub(crate) fn has_children(&self) -> bool {
        !self.links.lock().children.is_empty()
    }

    pub(crate) fn awaited_from(&self) -> &AsyncBacktrace {
        &self.awaited_from
    }

    pub(crate) fn state(&self) -> JobState {
        let links = self.links.lock();
        match (self.has(ENDED), self.has(CANCELLED)) {
            (true, true) => JobState::Cancelled,
            (true, false) => JobState::Completed,
            (false, true) => JobState::Cancelling,
            _ if self.has(NEW) => JobState::New,
            _ if self.has(CLOSED) || links.is_waiting => JobState::Completing,
            _ => JobState::Active,
        }
    }

    pub(crate) fn on_end(&self, callback: impl FnOnce() + Send + 'static) {
        self.ended.on_set(callback);
    }

    /// Notes that the job holds a result, which its owner must be polled again to collect.
    pub(crate) fn hold_result(&self) {
        self.change_flags(&mut self.links.lock(), HAS_RESULT, 0);
    }

    /// Joins the node to its cell.
    pub(crate) fn bind(&self, cell: CellLink) {
        let mut links = self.links.lock();
        let missed_cancel = self.has(CANCELLED).then(|| cell.upgrade());
        // A node that has ended takes no link, which must not be dropped under the lock.
        let mut unused = Some(cell);
        if let Work::Cell { link, .. } = &mut links.work {
            *link = unused.take();
        }
        drop(links);
        if let Some(cell) = missed_cancel {
            cell.cancel();
        }
    }

    /// Keeps the first step of a lazy job, which is not yet in the tree, for [`Self::start`].
    pub(crate) fn defer(&self, first_step: Runnable) {
        let mut links = self.links.lock();
        self.change_flags(&mut links, NEW, 0);
        if let Work::Cell { lazy, .. } = &mut links.work {
            *lazy = Some(first_step);
        }
    }

    /// Takes a guard's future out, to poll it in place.
    pub(crate) fn take_guarded_work(&self) -> Option<GuardedWork> {
        match &mut self.links.lock().work {
            Work::Guard(work) => work.take(),
            _ => None,
        }
    }

    /// The executor that runs this job's children in place.
    pub(crate) fn host(&self) -> ExecutorRef {
        let mut links = self.links.lock();
        self.change_flags(&mut links, HOST, 0);
        let Work::InPlace { host } = &mut links.work else {
            unreachable!("only a boundary is ever the root of a hosted site");
        };
        let host = host.get_or_insert_with(|| {
            let queue = Arc::new(LocalQueue::new(None));
            Host { executor: ExecutorRef::stand_in(queue.clone()), queue }
        });
        host.executor.clone()
    }

    pub(super) fn hosted_queue(&self) -> Option<Arc<LocalQueue>> {
        if !self.has(HOST) {
            return None;
        }
        match &self.links.lock().work {
            Work::InPlace { host: Some(host) } => Some(host.queue.clone()),
            _ => None,
        }
    }
}

impl AsRef<Event> for Node {
    fn as_ref(&self) -> &Event {
        &self.ended
    }
}
