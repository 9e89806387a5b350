//! One poll of one job, as the code beneath it sees it.
//!
//! It lives on the stack, and is `Sync`: a branch may be polled on another thread than the job
//! above it, for as long as the poll of that job lasts.

mod ancestry;

use std::task::Waker;
use std::time::Instant;
use std::{iter, ptr};

pub(crate) use ancestry::Above;

use super::root::{Home, Root};
use super::{Node, Owned, Trigger};
use crate::failure::contain;
use crate::frame;
use crate::runtime::{Clock, ExecutorRef, current, tick};
use crate::stack;
use crate::sync::OnceLock;
use crate::sync::global::atomic::AtomicBool;
use crate::sync::global::atomic::Ordering::Relaxed;

/// [`ActiveJob::is_stopping`] asks this many jobs before it finds it cheaper to give them nodes.
const LONGEST_WALK: usize = 4;

/// Where a job that runs in place keeps its node, once it has one.
pub(crate) type NodeSlot = OnceLock<Owned>;

pub(crate) struct ActiveJob<'a> {
    trigger: Trigger<'a>,
    node: &'a NodeSlot,
    /// The waker that the job gives its body.
    waker: &'a Waker,
    rank: Rank<'a>,
    // These order nothing. Whatever lets another thread poll a branch orders them.
    /// Its trigger is inert, it has no node, and it is neither winding down nor dropping its body.
    /// So [`Self::is_stopping`] may skip it.
    is_transparent: AtomicBool,
    /// Set along with the node and with each flag that the body can raise.
    is_marked: AtomicBool,
    is_winding_down: AtomicBool,
    is_dropping_body: AtomicBool,
    is_held: AtomicBool,
    was_preempted: AtomicBool,
    has_rearmed: AtomicBool,
    has_idle_task: AtomicBool,
    has_had_whole_slice: AtomicBool,
}

enum Rank<'a> {
    Root(&'a Root<'a>),
    Branch(Above<'a>),
}

impl<'a> ActiveJob<'a> {
    /// Runs `work` in a root. A started task keeps its own node, and leaves `node` empty.
    #[inline(always)]
    pub(crate) fn enter_root<R>(
        home: &Home<'_>,
        trigger: Trigger<'_>,
        node: &NodeSlot,
        waker: &Waker,
        work: impl FnOnce(&ActiveJob<'_>) -> R,
    ) -> R {
        if !matches!(home, Home::Thread(..)) {
            tick::resume();
        }
        current::with_job(
            #[inline(always)]
            |enclosing| {
                let root = Root::new(home, enclosing);
                ActiveJob::new(Rank::Root(&root), trigger, node, waker).enter(work)
            },
        )
    }

    /// Runs `work` in a branch, whose outer job need not be this thread's current one. With no job
    /// `above`, the branch is a root.
    #[inline(always)]
    pub(crate) fn enter_branch<R>(
        above: Option<Above<'_>>,
        trigger: Trigger<'_>,
        node: &NodeSlot,
        waker: &Waker,
        work: impl FnOnce(&ActiveJob<'_>) -> R,
    ) -> R {
        tick::resume();
        let root;
        let rank = match above {
            Some(above) => Rank::Branch(above),
            None => {
                root = Root::new(&Home::Hosted, None);
                Rank::Root(&root)
            }
        };
        let is_transparent = AtomicBool::new(trigger.is_inert() && node.get().is_none());
        ActiveJob { is_transparent, ..ActiveJob::new(rank, trigger, node, waker) }.enter(work)
    }

    #[inline(always)]
    fn new(rank: Rank<'a>, trigger: Trigger<'a>, node: &'a NodeSlot, waker: &'a Waker) -> Self {
        Self {
            trigger,
            node,
            waker,
            rank,

            is_transparent: AtomicBool::new(false),
            is_marked: AtomicBool::new(false),
            is_winding_down: AtomicBool::new(false),
            is_dropping_body: AtomicBool::new(false),
            is_held: AtomicBool::new(false),
            was_preempted: AtomicBool::new(false),
            has_rearmed: AtomicBool::new(false),
            has_idle_task: AtomicBool::new(false),
            has_had_whole_slice: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    fn enter<R>(&self, work: impl FnOnce(&ActiveJob<'_>) -> R) -> R {
        current::enter(
            self,
            #[inline(always)]
            || work(self),
        )
    }

    #[inline]
    pub(crate) fn waker(&self) -> &Waker {
        self.waker
    }

    #[inline(always)]
    pub(super) fn trigger(&self) -> &Trigger<'a> {
        &self.trigger
    }
}

/// The jobs above it.
impl<'a> ActiveJob<'a> {
    #[inline]
    pub(crate) fn outer(&self) -> Option<&Self> {
        match self.rank {
            Rank::Root(_) => None,
            Rank::Branch(above) => Some(above.outer),
        }
    }

    #[inline(always)]
    pub(crate) fn root_job(&self) -> &Self {
        match self.rank {
            Rank::Root(_) => self,
            Rank::Branch(above) => above.ancestry.root,
        }
    }

    #[inline]
    pub(crate) fn root(&self) -> &Root<'a> {
        match self.root_job().rank {
            Rank::Root(root) => root,
            Rank::Branch(_) => unreachable!("a branch points at a root"),
        }
    }

    /// Where its children and adopted work run.
    pub(crate) fn home(&self) -> ExecutorRef {
        match *self.root().home {
            Home::Executor(executor, _) => executor.for_this_thread(),
            Home::Thread(thread) => thread.executor(),
            Home::Hosted => self.root_job().node().host(),
        }
    }

    #[inline]
    pub(crate) fn clock(&self) -> Option<&dyn Clock> {
        match *self.root().home {
            Home::Executor(executor, _) => executor.borrow_clock(),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn now(&self) -> Instant {
        self.clock().map_or_else(Instant::now, Clock::now)
    }

    /// This job, or the nearest above it that is not transparent.
    #[inline(always)]
    fn watched(&self) -> &Self {
        match self.rank {
            Rank::Branch(above) if self.is_transparent.load(Relaxed) => above.ancestry.watched,
            _ => self,
        }
    }

    /// This job and those above whose cancellation would reach the code beneath it.
    pub(super) fn cancellers(&self) -> impl Iterator<Item = &Self> {
        let above = |job: &&'_ Self| !matches!(job.trigger, Trigger::Shield);
        iter::successors(Some(self), |job| job.outer())
            .take_while(move |job| above(job) && !job.is_dropping_body())
    }
}

/// Its node.
impl ActiveJob<'_> {
    #[inline(always)]
    pub(crate) fn existing_node(&self) -> Option<&Node> {
        match &self.trigger {
            Trigger::Task(task) => task.existing_node(),
            _ => self.node.get().map(|node| &**node),
        }
    }

    /// The node, which is made if there is none, as are those of the jobs above.
    pub(crate) fn node(&self) -> &Node {
        match &self.trigger {
            Trigger::Task(task) => task.node(),
            _ => self.own_node(),
        }
    }

    /// The parent for work that begins beneath this job. What a destructor begins has none, so that
    /// the cancellation which is dropping the body does not stop it.
    pub(crate) fn node_for_child(&self) -> Option<&Node> {
        (!self.is_dropping_body()).then(|| self.node())
    }

    fn own_node(&self) -> &Owned {
        if let Some(node) = self.node.get() {
            return node;
        }
        let node = match self.trigger {
            Trigger::Shield => Owned::new(Node::shield(), None),
            _ => {
                let parent = self.outer().and_then(|job| stack::ensure(|| job.node_for_child()));
                Owned::new(Node::in_place(), parent)
            }
        };
        self.is_transparent.store(false, Relaxed);
        self.is_marked.store(true, Relaxed);
        node.watch(self);
        // Another thread that runs beneath this job may have been quicker.
        if let Err(unused) = self.node.set(node) {
            unused.close();
        }
        self.node.get().expect("some thread has set it")
    }
}

/// Cancellation.
impl ActiveJob<'_> {
    /// Whether a cancellation forbids work to begin here. It is exact, and makes the job's node.
    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_winding_down() || (!self.is_dropping_body() && self.node().is_cancelled())
    }

    /// [`Self::is_cancelled`] in a few loads. It may miss a deadline that has passed in this poll.
    #[inline(always)]
    pub(crate) fn is_stopping(&self) -> bool {
        if self.is_winding_down() {
            return true;
        }
        let mut job = self.watched();
        for _ in 0..LONGEST_WALK {
            if job.is_dropping_body() {
                return false;
            } else if job.trigger.is_set() {
                return true;
            }
            job = match (job.existing_node(), &job.rank, &job.trigger) {
                (Some(node), ..) => return node.is_cancelled(),
                (_, Rank::Root(_), _) | (_, _, Trigger::Shield) => return false,
                (_, Rank::Branch(above), _) => above.ancestry.watched,
            };
        }
        job.is_cancelled()
    }

    /// [`Self::is_cancelled`] by a walk to the root, which changes the state of no job.
    pub(crate) fn is_cancelled_at(&self, now: Instant) -> bool {
        if let Trigger::Task(task) = &self.root_job().trigger {
            task.enrol();
        }
        self.cancellers().any(|job| job.is_winding_down() || job.trigger.has_fired(|| now))
    }

    /// Whether it, or a job above, is cancelled and polls its body only because it is held.
    #[inline(always)]
    pub(crate) fn is_winding_down(&self) -> bool {
        self.is_winding_down.load(Relaxed)
    }

    pub(super) fn begin_winding_down(&self) {
        self.is_transparent.store(false, Relaxed);
        self.is_winding_down.store(true, Relaxed);
    }

    #[inline(always)]
    fn is_dropping_body(&self) -> bool {
        self.is_dropping_body.load(Relaxed)
    }

    /// What runs from here on is the destructors of a cancelled body.
    pub(crate) fn begin_dropping_body(&self) {
        self.is_transparent.store(false, Relaxed);
        self.is_dropping_body.store(true, Relaxed);
        self.is_winding_down.store(false, Relaxed);
    }

    /// Runs the destructors of a part of a body that is winding down.
    pub(super) fn while_dropping(&self, drop_part: &mut dyn FnMut()) {
        self.begin_dropping_body();
        contain(drop_part);
        self.is_dropping_body.store(false, Relaxed);
        self.begin_winding_down();
        frame::raise_interrupt();
    }

    /// Whether this job is the body of the scope that `child` belongs to.
    pub(super) fn is_scope_of(&self, child: &Node) -> bool {
        let Trigger::Signal(signal) = self.trigger else { return false };
        signal.scope_children().is_some_and(|children| {
            child.parent().is_some_and(|parent| ptr::eq(&*parent, children))
        })
    }
}

/// Why its body has answered `Pending`.
impl ActiveJob<'_> {
    #[inline(always)]
    pub(super) fn is_held(&self) -> bool {
        self.is_held.load(Relaxed)
    }

    #[inline]
    pub(super) fn set_held(&self, is_held: bool) {
        self.is_marked.store(true, Relaxed);
        self.is_held.store(is_held, Relaxed);
    }

    #[inline(always)]
    pub(super) fn was_preempted(&self) -> bool {
        self.was_preempted.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_preempted(&self, was_preempted: bool) {
        self.is_marked.store(true, Relaxed);
        self.was_preempted.store(was_preempted, Relaxed);
    }

    pub(super) fn has_idle_task(&self) -> bool {
        self.has_idle_task.load(Relaxed)
    }

    /// Notes that the body owns a suspended task which has nothing to wait for.
    pub(super) fn mark_idle_task(&self) {
        self.is_marked.store(true, Relaxed);
        self.has_idle_task.store(true, Relaxed);
    }

    pub(super) fn has_rearmed(&self) -> bool {
        self.has_rearmed.load(Relaxed)
    }

    /// Notes that the body has armed clean-up under its cancellation, and then dropped it. A
    /// `select!` in a loop could do so for ever, and be held each time.
    pub(crate) fn mark_rearmed(&self) {
        self.is_marked.store(true, Relaxed);
        self.has_rearmed.store(true, Relaxed);
    }

    /// Whether its body has left no trace in it, such as a node or a hold, so that it can serve for
    /// another body.
    #[inline(always)]
    pub(crate) fn is_unmarked(&self) -> bool {
        !self.is_marked.load(Relaxed)
    }

    /// Whether the job was running already when the time slice began.
    pub(super) fn has_had_whole_slice(&self) -> bool {
        self.has_had_whole_slice.load(Relaxed)
    }

    /// Notes that a time slice begins, for this job and those above.
    pub(crate) fn mark_slice(&self) {
        iter::successors(Some(self), |job| job.outer())
            .take_while(|job| !job.has_had_whole_slice())
            .for_each(|job| {
                job.is_marked.store(true, Relaxed);
                job.has_had_whole_slice.store(true, Relaxed);
            });
    }

    pub(crate) fn is_child_of_collect(&self) -> bool {
        matches!(self.trigger, Trigger::Sibling { .. })
    }

    /// Whether a child of the same collect or scope needs this thread.
    pub(crate) fn has_woken_sibling(&self) -> bool {
        match self.trigger {
            Trigger::Sibling { siblings, .. } => siblings.is_one_woken(),
            Trigger::Signal(signal) => signal.scope_children().is_some_and(Node::has_hosted_work),
            _ => false,
        }
    }
}
