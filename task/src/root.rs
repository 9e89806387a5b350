//! The job that a blocked thread runs.

use std::any::type_name;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::failure::{Exception, Try};
use crate::runtime::ExecutorRef;
use crate::runtime::job::{Boundary, Lineage};
use crate::runtime::site::Home;
use crate::trail::{self, NameFn};

pin_project! {
    /// Runs a future as a job with no parent. It adopts whatever the future abandons.
    pub struct RootJob<F: Future> {
        #[pin]
        boundary: Boundary<F>,
    }
}

impl<F: Future> RootJob<F> {
    /// Wraps `future`.
    #[inline]
    pub fn new(future: F) -> Self {
        Self { boundary: Boundary::new(future) }
    }

    /// Polls the job, or winds it down if `stop`. `executor` is called if the job needs one.
    #[inline]
    pub fn poll(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        executor: fn() -> ExecutorRef,
        stop: bool,
    ) -> Poll<Try<F::Output>> {
        let home = Home::Thread(executor, const { &(type_name::<F> as NameFn) });
        let lineage = Lineage::Root(&home);
        let polled = trail::restart(true, || self.project().boundary.poll(cx, lineage, |_| stop));
        polled.map_err(Exception::received)
    }
}

opaque_debug! { RootJob[F] where (F: Future); }
