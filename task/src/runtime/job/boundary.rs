//! A job that is polled in place, as part of another future.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::node::{ENDED, HAS_RESULT};
use super::{Moment, Node, Outcome, Owned, Stage};
use crate::failure::Try;
use crate::runtime::site::{self, Home, JobSource, Site};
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
    /// None, and it has its own executor.
    Root(Home<'a>),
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
    node: RefCell<&'a mut Option<Owned>>,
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

    /// Gives a plain cancellation if, and only if, `should_stop` stopped the body.
    #[inline]
    pub(crate) fn poll(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        lineage: Lineage<'_>,
        should_stop: impl FnMut(Watch<'_>) -> bool,
    ) -> Poll<Try<F::Output>> {
        let mut this = self.project();
        if this.node.is_some() && matches!(lineage, Lineage::Ambient) {
            rejoin(this.node);
        }
        let waker = cx.waker();
        let polled = site::with_current(|outer| {
            let (node, should_stop) = (RefCell::new(&mut *this.node), RefCell::new(should_stop));
            let job = Polling { node, should_stop, lineage, outer, waker };
            let home = if let Lineage::Root(home) = lineage { Some(home) } else { None };
            site::enter_site(&job, home, waker, || {
                this.stage.as_mut().poll(&job, |moment| job.ask(moment), cx)
            })
        });
        if this.node.is_some() {
            after_poll(this.node, polled, waker);
        }
        polled.map(|_| this.stage.take_result().expect("the stage has ended"))
    }
}

/// Brings a node up to date with where its boundary is polled now.
fn rejoin(node: &mut Option<Owned>) {
    node.take_if(|node| node.is_spent());
    node.iter().for_each(Owned::follow_owner);
}

fn after_poll(slot: &mut Option<Owned>, polled: Poll<Outcome>, waker: &Waker) {
    let Some(node) = slot else { return };
    if polled.is_ready() {
        // The result goes straight to the owner, so there is nothing to offer.
        node.end(Outcome::Cancelled);
        *slot = None;
    } else if let Some(queue) = node.hosted_queue() {
        queue.set_owner(waker);
        if queue.run_queued() {
            waker.wake_by_ref();
        }
    }
}

impl<S: FnMut(Watch<'_>) -> bool> Polling<'_, S> {
    #[inline]
    fn ask(&self, moment: Moment) -> bool {
        let node = self.existing_node();
        // A condition that is itself asking for the node has no need to hear of it.
        self.should_stop.try_borrow_mut().is_ok_and(|mut should_stop| {
            should_stop(Watch { moment, node: node.as_ref(), waker: self.waker })
        })
    }
}

impl<S: FnMut(Watch<'_>) -> bool> JobSource for Polling<'_, S> {
    fn node(&self) -> Arc<Node> {
        if let Some(node) = self.existing_node() {
            return node;
        }
        let owned = make_node(self.lineage, self.outer);
        let node = Arc::clone(&owned);
        **self.node.borrow_mut() = Some(owned);
        if self.ask(Moment::Register) {
            node.cancel();
        }
        node
    }

    #[inline]
    fn existing_node(&self) -> Option<Arc<Node>> {
        self.node.borrow().as_deref().cloned()
    }
}

fn make_node(lineage: Lineage<'_>, outer: Option<&Site<'_>>) -> Owned {
    let parent = match lineage {
        // The jobs above may have no nodes yet either.
        Lineage::Ambient => outer.map(|outer| stack::ensure(|| outer.job.node())),
        Lineage::Under(guard) => Some(guard.clone()),
        Lineage::Shielded => return Owned::new(Node::shield(), None),
        Lineage::Root(_) => None,
    };
    Owned::new(Node::in_place(), parent.as_ref())
}
