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

/// `FnOnce(H) -> Body`, in a form that a struct's bounds can name.
pub trait Opener<H> {
    /// What the closure gives.
    type Body;

    /// Calls the closure.
    fn open(self, handle: H) -> Self::Body;
}

impl<B: FnOnce(H) -> F, H, F> Opener<H> for B {
    type Body = F;

    fn open(self, handle: H) -> F {
        self(handle)
    }
}

/// What sets the kinds of scope apart. `O` is the output of the body.
pub(super) struct Kind<H, O, T, E> {
    pub(super) handle: fn(Arc<Group<E>>) -> H,
    pub(super) split: fn(O) -> Result<T, E>,
    pub(super) is_supervisor: bool,
}

pin_project! {
    pub(super) struct Run<B, H, F, T, E>
    where
        B: Opener<H, Body = F>,
        F: IntoFuture,
    {
        #[pin]
        boundary: Boundary<Body<B, H, F, T, E>>,
        fuse: Arc<Fuse<E>>,
    }
}

pin_project! {
    struct Body<B, H, F: IntoFuture, T, E> {
        unopened: Option<(B, Arc<Fuse<E>>)>,
        kind: Kind<H, F::Output, T, E>,
        #[pin]
        running: Option<Member<F::IntoFuture, T, E>>,
        value: Option<T>,
        children: Option<(Owned, Wait<Node>)>,
    }
}

impl<B: Opener<H, Body = F>, H, F: IntoFuture, T, E> Run<B, H, F, T, E> {
    pub(super) fn new(body: B, kind: Kind<H, F::Output, T, E>) -> Self {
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

impl<B: Opener<H, Body = F>, H, F: IntoFuture, T, E> Future for Body<B, H, F, T, E> {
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
            let body = opener.open((this.kind.handle)(Arc::new(group))).into_future();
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
