//! A job that is polled in place, as part of another future.

use std::cell::{OnceCell, RefCell};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::node::{ENDED, HAS_RESULT};
use super::{Moment, Node, Outcome, Owned, Stage};
use crate::failure::Try;
use crate::runtime::site::{self, JobSource, Site};
use crate::stack;

pin_project! {
    /// Runs a body that can be stopped, and outlasts all the work beneath it.
    pub(crate) struct Boundary<F: Future> {
        #[pin]
        stage: Stage<F>,
        node: Option<Owned>,
    }
}

/// Which job a boundary belongs to.
#[derive(Clone, Copy)]
pub(crate) enum Lineage<'a> {
    /// Whichever polls it.
    Ambient,
    /// This guard.
    Under(&'a Arc<Node>),
    /// None, so that no cancellation reaches it.
    Shielded,
}

/// What a boundary offers to the condition that stops it.
pub(crate) struct Watch<'a> {
    pub(crate) moment: Moment,
    node: Option<&'a Arc<Node>>,
    waker: &'a Waker,
}

impl Watch<'_> {
    /// Polls a signal that wakes its waker only when it fires, at the moments that need it.
    #[inline]
    pub(crate) fn poll_signal(&self, signal: &mut (impl Future + Unpin)) -> bool {
        if matches!(self.moment, Moment::Start | Moment::Resume) {
            return false;
        }
        self.expect_interrupt();
        let interrupter = self.node.map(|node| Waker::from(node.clone()));
        let mut cx = Context::from_waker(interrupter.as_ref().unwrap_or(self.waker));
        Pin::new(signal).poll(&mut cx).is_ready()
    }

    /// Has an interrupt of the node wake the boundary. Check the condition after this.
    #[inline]
    pub(crate) fn expect_interrupt(&self) {
        if let (Moment::Suspend, Some(node)) = (self.moment, self.node) {
            node.wake_on_interrupt(self.waker);
        }
    }
}

/// One poll of a boundary.
struct Polling<'a, S> {
    node: &'a OnceCell<Owned>,
    should_stop: RefCell<S>,
    lineage: Lineage<'a>,
    outer: Option<&'a Site<'a>>,
    waker: &'a Waker,
}

impl<F: Future> Boundary<F> {
    #[inline]
    pub(crate) fn new(body: F) -> Self {
        Self { stage: Stage::new(body), node: None }
    }

    /// Whether a job above has wound it down, and found a result in it that a poll would collect.
    pub(crate) fn has_result_waiting(&self) -> bool {
        self.node.as_ref().is_some_and(|node| node.has(ENDED) && node.has(HAS_RESULT))
    }

    /// Whether it has a place in the tree, which follows it to another job only when it is polled.
    pub(crate) fn has_node(&self) -> bool {
        self.node.is_some()
    }

    /// Gives a plain cancellation if, and only if, `should_stop` stopped the body.
    #[inline(always)]
    pub(crate) fn poll(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        lineage: Lineage<'_>,
        should_stop: impl FnMut(Watch<'_>) -> bool,
    ) -> Poll<Try<F::Output>> {
        let this = self.project();
        let node = OnceCell::new();
        if let Some(kept) = this.node.take() {
            rejoin(kept, lineage, &node);
        }
        let waker = cx.waker();
        let polled = site::with_current(
            #[inline(always)]
            |outer| {
                let should_stop = RefCell::new(should_stop);
                let job = Polling { node: &node, should_stop, lineage, outer, waker };
                site::enter(
                    &job,
                    None,
                    #[inline(always)]
                    || this.stage.poll(&job, |moment| job.ask(moment), cx),
                )
            },
        );
        if let Some(node) = node.into_inner() {
            after_poll(node, this.node, polled.is_ready(), waker);
        }
        polled
    }
}

/// Brings a node up to date with where its boundary is polled now, and puts it in `slot` if it is
/// still of use.
fn rejoin(node: Owned, lineage: Lineage<'_>, slot: &OnceCell<Owned>) {
    if matches!(lineage, Lineage::Ambient) {
        if node.is_spent() {
            return;
        }
        node.follow_owner();
    }
    slot.get_or_init(|| node);
}

/// Ends the node, or keeps it in `slot` and runs the children that it hosts.
fn after_poll(node: Owned, slot: &mut Option<Owned>, has_ended: bool, waker: &Waker) {
    if has_ended {
        // The result goes straight to the owner, so there is nothing to offer.
        node.end(Outcome::Cancelled);
    } else if let Some(queue) = slot.insert(node).hosted_queue() {
        queue.set_owner(waker);
        if queue.run_queued() {
            waker.wake_by_ref();
        }
    }
}

impl<S: FnMut(Watch<'_>) -> bool> Polling<'_, S> {
    #[inline]
    fn ask(&self, moment: Moment) -> bool {
        // A condition that is itself asking for the node has no need to hear of it.
        self.should_stop.try_borrow_mut().is_ok_and(|mut should_stop| {
            should_stop(Watch {
                moment,
                node: self.node.get().map(|node| &**node),
                waker: self.waker,
            })
        })
    }

    fn own_node(&self) -> &Arc<Node> {
        if let Some(node) = self.node.get() {
            return node;
        }
        let node = self.node.get_or_init(|| make_node(self.lineage, self.outer));
        if self.ask(Moment::Register) {
            node.cancel();
        }
        node
    }
}

impl<S: FnMut(Watch<'_>) -> bool> JobSource for Polling<'_, S> {
    fn node(&self) -> &Node {
        self.own_node()
    }

    fn shared_node(&self) -> Arc<Node> {
        self.own_node().clone()
    }

    #[inline]
    fn existing_node(&self) -> Option<&Node> {
        self.node.get().map(|node| &***node)
    }
}

fn make_node(lineage: Lineage<'_>, outer: Option<&Site<'_>>) -> Owned {
    let parent = match lineage {
        // The jobs above may have no nodes yet either.
        Lineage::Ambient => outer.map(|outer| stack::ensure(|| outer.job.shared_node())),
        Lineage::Under(guard) => Some(guard.clone()),
        Lineage::Shielded => return Owned::new(Node::shield(), None),
    };
    Owned::new(Node::in_place(), parent.as_ref())
}
