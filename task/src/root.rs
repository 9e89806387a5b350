//! The job that a blocked thread runs.

use std::any::type_name;
use std::cell::OnceCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::failure::{Exception, Try};
use crate::frame::{self, NameFn};
use crate::runtime::ExecutorRef;
use crate::runtime::job::{Node, Stage};
use crate::runtime::site::{self, Home, JobSource};

/// A thread that blocks on a [`RootJob`].
pub trait BlockedThread {
    /// The thread's executor. This is called only if the job needs one.
    fn executor() -> ExecutorRef;
}

/// A job with no parent. It adopts whatever its body abandons.
#[derive(Default)]
pub struct RootJob(OnceCell<Arc<Node>>);

pin_project! {
    /// The future that a [`RootJob`] runs. Apart, each is simple enough for its drop to be inlined.
    pub struct RootBody<F: Future> {
        #[pin]
        stage: Stage<F>,
    }
}

impl<F: Future> RootBody<F> {
    /// Wraps `future`.
    #[inline]
    pub fn new(future: F) -> Self {
        Self { stage: Stage::new(future) }
    }
}

impl RootJob {
    /// Polls the job's `body`, or winds it down if `stop`.
    #[inline(always)]
    pub fn poll<T: BlockedThread, F: Future>(
        &self,
        body: Pin<&mut RootBody<F>>,
        cx: &mut Context<'_>,
        stop: bool,
    ) -> Poll<Try<F::Output>> {
        let stage = body.project().stage;
        let home = const { &Home::Thread(T::executor, &(type_name::<F> as NameFn)) };
        let poll = || site::enter(self, Some(home), || stage.poll(self, |_| stop, cx));
        frame::enter_root(poll).map_err(Exception::received)
    }
}

impl JobSource for RootJob {
    fn node(&self) -> &Node {
        self.0.get_or_init(Node::in_place)
    }

    fn shared_node(&self) -> Arc<Node> {
        self.0.get_or_init(Node::in_place).clone()
    }

    #[inline]
    fn existing_node(&self) -> Option<&Node> {
        self.0.get().map(Arc::as_ref)
    }
}

opaque_debug! {
    RootJob;
    RootBody[F] where (F: Future);
}
