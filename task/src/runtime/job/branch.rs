//! A job that is polled in place, as part of another future.

use std::pin::Pin;
use std::task::{Poll, Waker};

use pin_project_lite::pin_project;

use super::progress::Progress;
use super::{Above, ActiveJob, Node, NodeSlot, Stage, Trigger};
use crate::failure::{Exception, Try};
use crate::frame;

pin_project! {
    /// Runs a body that can be cancelled, and outlasts all the work beneath it. Until something
    /// beneath it needs a node, a poll takes no allocation, lock or atomic write.
    ///
    /// Its owner must [hold](super::Hold) the outer job for as long as it
    /// [`is_held`](Self::is_held).
    pub(crate) struct Branch<F: Future> {
        #[pin]
        stage: Stage<F>,
        node: NodeSlot,
    }
}

impl<F: Future> Branch<F> {
    #[inline]
    pub(crate) fn new(body: F) -> Self {
        Self { stage: Stage::new(body), node: NodeSlot::new() }
    }

    /// Polls it beneath `outer`. It gives a plain cancellation if it has dropped the body: because
    /// `trigger` fired, or else because `outer` is winding down.
    #[inline(always)]
    pub(crate) fn poll(
        self: Pin<&mut Self>,
        outer: Option<&ActiveJob<'_>>,
        trigger: Trigger<'_>,
        waker: &Waker,
    ) -> Poll<Try<F::Output>> {
        let this = self.project();
        if this.node.get().is_some() {
            before_poll(this.node, outer, trigger);
        }
        let is_winding_down = outer.is_some_and(ActiveJob::is_winding_down);
        let polled = Above::with(
            outer,
            #[inline(always)]
            |above| {
                ActiveJob::enter_branch(
                    above,
                    trigger,
                    this.node,
                    waker,
                    #[inline(always)]
                    |job| {
                        if is_winding_down && !matches!(trigger, Trigger::Shield) {
                            job.begin_winding_down();
                        }
                        this.stage.poll_with::<true>(job, trigger)
                    },
                )
            },
        );
        if this.node.get().is_some() {
            after_poll(this.node, polled.is_ready(), waker);
        }
        // A shield or a destructor may have answered the interrupt that winding down needs.
        if is_winding_down {
            frame::raise_interrupt();
        }
        polled
    }

    /// For a caller that polls a fresh or [plain](Self::is_plain) branch in a job of its own making. If that
    /// stays [unmarked](ActiveJob::is_unmarked), the body has ended or may be
    /// [suspended](Self::suspend). If not, [`Self::after_body`] and [`Self::take_over`] must follow.
    #[inline(always)]
    pub(crate) fn body(self: Pin<&mut Self>) -> Option<Pin<&mut F>> {
        self.project().stage.body()
    }

    /// Notes that [`Self::body`] has answered `Pending`, in a job that is not cancelled.
    #[inline(always)]
    pub(crate) fn suspend(self: Pin<&mut Self>) {
        self.project().stage.update(Progress::suspend);
    }

    /// Whether it is merely suspended: it has no node, and is neither held nor cancelled.
    #[inline(always)]
    pub(crate) fn is_plain(&self) -> bool {
        !self.has_node() && self.stage.progress().is_some_and(Progress::is_plain)
    }

    /// Stands for a branch whose body has given `output`, and has been dropped.
    pub(crate) fn with_output(output: F::Output) -> Self {
        Self { stage: Stage::Ended { result: Some(Ok(output)) }, node: NodeSlot::new() }
    }

    /// The rest of a poll of [`Self::body`], which has answered `Pending` unless there is a `panic`.
    pub(crate) fn after_body(
        self: Pin<&mut Self>,
        job: &ActiveJob<'_>,
        panic: Option<Exception>,
    ) -> Poll<Try<F::Output>> {
        self.project().stage.after_body(job, panic)
    }

    /// Makes the `node` of the job that it was polled in its own.
    pub(crate) fn take_over(self: Pin<&mut Self>, node: NodeSlot, has_ended: bool, waker: &Waker) {
        let own = self.project().node;
        *own = node;
        after_poll(own, has_ended, waker);
    }

    /// Whether it has yet to be polled.
    #[inline]
    pub(crate) fn is_fresh(&self) -> bool {
        self.stage.progress().is_some_and(Progress::is_fresh)
    }

    /// Whether it is suspended, and has work to wait for even if it is cancelled.
    #[inline]
    pub(crate) fn is_held(&self) -> bool {
        self.stage.progress().is_none_or(Progress::is_held)
    }

    /// Whether its last poll ended in a forced yield, and so has woken the waker.
    #[inline]
    pub(crate) fn was_preempted(&self) -> bool {
        self.stage.progress().is_some_and(Progress::was_preempted)
    }

    /// Whether a poll is needed when the trigger fires.
    #[inline]
    pub(crate) fn awaits_trigger(&self) -> bool {
        self.stage.progress().is_some_and(|body| !body.is_stopped() && !body.was_preempted())
    }

    /// Whether it has a place in the tree, which follows it to another job only when it is polled.
    #[inline(always)]
    pub(crate) fn has_node(&self) -> bool {
        self.node.get().is_some()
    }

    /// Acts from the next poll as if the trigger had fired.
    pub(crate) fn stop(self: Pin<&mut Self>) {
        self.project().stage.update(Progress::stop);
    }
}

/// Brings the node up to date with where its branch is polled now.
fn before_poll(slot: &mut NodeSlot, outer: Option<&ActiveJob<'_>>, trigger: Trigger<'_>) {
    let Some(node) = slot.get_mut() else { return };
    if !matches!(trigger, Trigger::Shield) && !node.is_under(outer) {
        if node.is_cancelled() && !trigger.is_set() && !node.has_running_children() {
            // The cancellation was that of the job which it has left.
            return drop(slot.take());
        }
        node.follow(outer);
    }
    node.run_hosted_before_body();
}

fn after_poll(slot: &mut NodeSlot, has_ended: bool, waker: &Waker) {
    if has_ended {
        slot.take().iter().for_each(|node| Node::close(node));
    } else if let Some(node) = slot.get() {
        node.run_hosted_after_body(waker);
    }
}
