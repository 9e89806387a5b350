//! One scope from opening to close: a boundary around a body and a group of children.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::group::Group;
use super::member::{Fault, Fuse, Member};
use crate::context;
use crate::event::Wait;
use crate::handles::value_or_rethrow;
use crate::runtime::job::{Boundary, Lineage, Node, Owned};
use crate::runtime::site;

/// What sets the kinds of scope apart. The closure `B` gives the future `F`.
pub(super) struct Kind<B, F: Future, T, E> {
    /// A pointer instead of a bound on `B`: rustc checks that an `async` block is `Send` with its
    /// lifetimes erased, and could not then prove the bound for a body that borrows.
    pub(super) open: fn(B, Arc<Group<E>>) -> F,
    pub(super) split: fn(F::Output) -> Result<T, E>,
    pub(super) is_supervisor: bool,
}

pin_project! {
    pub(super) struct Run<B, F: Future, T, E> {
        #[pin]
        boundary: Boundary<Body<B, F, T, E>>,
        fuse: Arc<Fuse<E>>,
    }
}

pin_project! {
    struct Body<B, F: Future, T, E> {
        unopened: Option<(B, Arc<Fuse<E>>)>,
        kind: Kind<B, F, T, E>,
        #[pin]
        running: Option<Member<F, T, E>>,
        value: Option<T>,
        children: Option<(Owned, Wait<Node>)>,
    }
}

impl<B, F: Future, T, E> Run<B, F, T, E> {
    pub(super) fn new(body: B, kind: Kind<B, F, T, E>) -> Self {
        let fuse = Fuse::new();
        let unopened = Some((body, fuse.clone()));
        let body = Body { unopened, kind, running: None, value: None, children: None };
        Self { boundary: Boundary::new(body), fuse }
    }

    pub(super) fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, E>> {
        let this = self.project();
        let result = ready!(this.boundary.poll(cx, Lineage::Ambient, |watch| {
            watch.expect_interrupt();
            this.fuse.is_blown()
        }));
        match this.fuse.take_fault() {
            None => Poll::Ready(Ok(value_or_rethrow(result))),
            Some(Fault::Error(error)) => Poll::Ready(Err(error)),
            Some(Fault::Panic(panic)) => {
                drop(result);
                panic.rethrow()
            }
        }
    }
}

impl<B, F: Future, T, E> Future for Body<B, F, T, E> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let mut this = self.project();
        if let Some((opener, fuse)) = this.unopened.take() {
            let (boundary, node) =
                (site::current_node().expect("a body is in its boundary"), Node::in_place());
            *this.children =
                Some((Owned::new(node.clone(), Some(&boundary)), Wait::new(node.clone())));
            fuse.protect(boundary);
            let group = Group {
                node,
                fuse: (!this.kind.is_supervisor).then(|| fuse.clone()),
                executor: Some(site::home()),
                context: context::capture(),
            };
            let body = (this.kind.open)(opener, Arc::new(group));
            this.running.set(Some(Member::new(body, this.kind.split, Some(fuse))));
        }

        let (children, all_ended) = this.children.as_mut().expect("the scope is open");
        if let Some(running) = this.running.as_mut().as_pin_mut() {
            *this.value = Some(ready!(running.poll(cx)));
            this.running.set(None);
            children.close();
        }
        ready!(Pin::new(all_ended).poll(cx));
        // To go on as if the children had done their work would be a wrong result.
        if children.was_cut_short() && site::is_cancelled() {
            return Poll::Pending;
        }
        Poll::Ready(this.value.take().expect("the body has returned"))
    }
}
