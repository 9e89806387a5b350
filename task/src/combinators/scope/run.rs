//! One scope from opening to close: a body and a group of children, side by side.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::failure::{Flag, Member, ScopeFailure};
use super::group::Group;
use crate::context;
use crate::handles::value_or_rethrow;
use crate::runtime::job::{ActiveJob, Branch, Hold, Node, Owned, Signal, Trigger};
use crate::runtime::park::{BlockingProbe, park};
use crate::runtime::{Alarm, current};

/// What sets the kinds of scope apart. The closure `B` gives the future `F`.
pub(super) struct Kind<B, F: Future, T, E> {
    /// A pointer instead of a bound on `B`: rustc checks that an `async` block is `Send` with its
    /// lifetimes erased, and could not then prove the bound for a body that borrows.
    pub(super) open: fn(B, Group<E>) -> F,
    pub(super) split: fn(F::Output) -> Result<T, E>,
    pub(super) is_supervisor: bool,
}

pin_project! {
    pub(super) struct Run<B, F: Future, T, E> {
        unopened: Option<(B, Kind<B, F, T, E>)>,
        #[pin]
        body: Option<Branch<Member<Body<B, F, E>, T, E>>>,
        value: Option<T>,
        children: Option<Children<E>>,
    }
}

pin_project! {
    /// Calls the closure at its first poll, so that its panic is the scope's too.
    struct Body<B, F, E> {
        uncalled: Option<(B, Group<E>)>,
        open: fn(B, Group<E>) -> F,
        #[pin]
        future: Option<F>,
    }
}

struct Children<E> {
    node: Owned,
    failure: Arc<ScopeFailure<E>>,
    hold: Hold,
    probe: BlockingProbe,
}

/// What cancels a body.
struct BodySignal<'a> {
    failure: &'a Flag,
    children: &'a Node,
    /// A job above is winding down. That has cancelled the children, whose clean-up may need
    /// something that the body holds, so the body is cancelled too.
    is_winding_down: bool,
}

impl<B, F: Future, T, E> Run<B, F, T, E> {
    pub(super) fn new(body: B, kind: Kind<B, F, T, E>) -> Self {
        Self { unopened: Some((body, kind)), body: None, value: None, children: None }
    }

    pub(super) fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, E>> {
        current::with_job(|outer| self.poll_in(outer, cx.waker()))
    }

    fn poll_in(
        mut self: Pin<&mut Self>,
        outer: Option<&ActiveJob<'_>>,
        waker: &Waker,
    ) -> Poll<Result<T, E>> {
        self.as_mut().open(outer);
        let mut this = self.project();
        let children = this.children.as_mut().expect("the scope is open");
        children.node.follow(outer);
        children.node.run_hosted_before_body();

        if let Some(body) = this.body.as_mut().as_pin_mut() {
            let signal = BodySignal {
                failure: &children.failure.has_failed,
                children: &children.node,
                // A body starts even in a cancelled task.
                is_winding_down: !body.is_fresh() && outer.is_some_and(ActiveJob::is_winding_down),
            };
            if let Poll::Ready(result) = body.poll(outer, Trigger::Signal(&signal), waker) {
                *this.value = result.ok();
                this.body.set(None);
                children.node.close_in_poll();
            }
        }
        if children.node.poll_end(waker).is_pending() {
            // A failure that came before `poll_end` has woken nobody.
            let body = this.body.as_ref().as_pin_ref();
            let has_failed = children.failure.has_failed.is_set();
            if has_failed && body.is_some_and(|body| body.awaits_trigger()) {
                waker.wake_by_ref();
            }
            // Until the scope is cancelled, another thread may launch a child at any time.
            let is_idle = children.node.is_cancelled()
                && !(has_failed || children.node.has_running_children())
                && body.is_some_and(|body| !body.is_held());
            children.hold.renew(outer.filter(|_| !is_idle), waker);
            children.run_children_in_place(outer, waker);
            return Poll::Pending;
        }

        children.hold.release();
        if let Some(reason) = children.failure.take() {
            return Poll::Ready(Err(value_or_rethrow(reason)));
        }
        // If the caller's cancellation stopped a child, giving the body's value would suggest that
        // all the children had done their work.
        let was_cut_short =
            children.node.was_cut_short() && outer.is_some_and(ActiveJob::is_cancelled);
        this.value
            .take_if(|_| !was_cut_short)
            .map_or_else(|| park(waker), |value| Poll::Ready(Ok(value)))
    }

    fn open(self: Pin<&mut Self>, outer: Option<&ActiveJob<'_>>) {
        let mut this = self.project();
        let Some((closure, kind)) = this.unopened.take() else { return };
        let node = Node::for_scope(current::held_while_waiting());
        let node = Owned::new(node, outer.and_then(ActiveJob::node_for_child));
        let failure = ScopeFailure::new(node.share());
        let group = Group {
            failure: failure.clone(),
            is_supervisor: kind.is_supervisor,
            executor: Some(outer.map_or_else(|| node.host(), ActiveJob::home)),
            context: context::capture(),
        };
        let body = Body { uncalled: Some((closure, group)), open: kind.open, future: None };
        this.body.set(Some(Branch::new(Member::new(body, kind.split, Some(failure.clone())))));
        *this.children = Some(Children {
            node,
            failure,
            hold: Hold::default(),
            probe: BlockingProbe::default(),
        });
    }
}

impl<E> Children<E> {
    /// Runs the children here, if no executor will.
    fn run_children_in_place(&mut self, outer: Option<&ActiveJob<'_>>, waker: &Waker) {
        self.node.run_hosted_after_body(waker);
        if let Some(outer) = outer {
            self.probe.run_queue_if_blocked(outer, waker);
        }
    }
}

impl Signal for BodySignal<'_> {
    fn has_fired(&self) -> bool {
        self.is_winding_down || self.failure.is_set()
    }

    fn alarm(&self) -> Alarm {
        self.failure.event().alarm()
    }

    fn scope_children(&self) -> Option<&Node> {
        Some(self.children)
    }
}

impl<B, F: Future, E> Future for Body<B, F, E> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        if let Some((closure, group)) = this.uncalled.take() {
            this.future.set(Some((this.open)(closure, group)));
        }
        this.future.as_pin_mut().expect("the closure has been called").poll(cx)
    }
}
