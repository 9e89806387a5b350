//! The job that a blocked thread runs.

use std::any::type_name;
use std::cell::OnceCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::failure::{Exception, Try};
use crate::runtime::ExecutorRef;
use crate::runtime::job::{Node, Stage};
use crate::runtime::site::{self, Home, JobSource};
use crate::trail::{self, NameFn};

/// A thread that blocks on a [`RootJob`].
pub trait BlockedThread {
    /// The thread's executor. This is called only if the job needs one.
    fn executor() -> ExecutorRef;
}

pin_project! {
    /// Runs a future as a job with no parent. It adopts whatever the future abandons.
    pub struct RootJob<F: Future> {
        #[pin]
        stage: Stage<F>,
        node: OnceCell<Arc<Node>>,
    }
}

impl<F: Future> RootJob<F> {
    /// Wraps `future`.
    #[inline]
    pub fn new(future: F) -> Self {
        Self { stage: Stage::new(future), node: OnceCell::new() }
    }

    /// Polls the job, or winds it down if `stop`.
    #[inline(always)]
    pub fn poll<T: BlockedThread>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        stop: bool,
    ) -> Poll<Try<F::Output>> {
        let this = self.project();
        let (job, waker) = (&*this.node, cx.waker());
        let home = const { &Home::Thread(T::executor, &(type_name::<F> as NameFn)) };
        let poll = || site::enter(job, Some(home), waker, || this.stage.poll(job, |_| stop, cx));
        trail::restart(true, poll).map_err(Exception::received)
    }
}

impl JobSource for OnceCell<Arc<Node>> {
    fn node(&self) -> Arc<Node> {
        self.get_or_init(Node::in_place).clone()
    }

    fn existing_node(&self) -> Option<Arc<Node>> {
        self.get().cloned()
    }

    #[inline]
    fn has_node(&self) -> bool {
        self.get().is_some()
    }
}

opaque_debug! { RootJob[F] where (F: Future); }
