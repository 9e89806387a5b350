//! The job that a blocked thread runs.

use std::any::type_name;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use crate::failure::{Exception, Try};
use crate::frame;
use crate::runtime::ExecutorRef;
use crate::runtime::job::{ActiveJob, Home, NodeSlot, Stage, ThreadHome, Trigger};

/// A thread that blocks on a [`RootJob`].
pub trait BlockedThread {
    /// The thread's executor. This is called only if the job needs one.
    fn executor() -> ExecutorRef;

    /// The same, unless it has yet to be made.
    fn existing_executor() -> Option<ExecutorRef>;
}

/// A job with no parent. It adopts whatever its body abandons.
#[derive(Default)]
pub struct RootJob(NodeSlot);

pin_project! {
    /// The future that a [`RootJob`] runs. They are two types so that each drop is simple enough to
    /// be inlined.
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
    /// Polls the job's `body`, or drops it if `stop`.
    #[inline(always)]
    pub fn poll<T: BlockedThread, F: Future>(
        &self,
        body: Pin<&mut RootBody<F>>,
        cx: &mut Context<'_>,
        stop: bool,
    ) -> Poll<Try<F::Output>> {
        let stage = body.project().stage;
        let home = const {
            &Home::Thread(ThreadHome {
                make_executor: T::executor,
                existing_executor: T::existing_executor,
                name: type_name::<F>,
            })
        };
        let poll = || {
            let trigger = Trigger::Thread { is_stranded: stop };
            ActiveJob::enter_root(home, trigger, &self.0, cx.waker(), |job| {
                stage.poll(job, trigger)
            })
        };
        let result = ready!(frame::enter_root(poll));
        if let Some(node) = self.0.get() {
            node.close();
        }
        Poll::Ready(result.map_err(Exception::received))
    }
}

opaque_debug! {
    RootJob;
    RootBody[F] where (F: Future);
}
