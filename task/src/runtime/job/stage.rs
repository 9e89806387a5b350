//! The life of a job's body: run it, drop it if it is cancelled, and wait for adopted work.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::idle_task::WindDownPoll;
use super::progress::{Progress, Step};
use super::{ActiveJob, Node, Trigger};
use crate::failure::{Exception, Try, catch, contain};
use crate::runtime::preempt;

pin_project! {
    #[project = StageProjection]
    pub(crate) enum Stage<F: Future> {
        Running { #[pin] body: F, progress: Progress },
        Ended { result: Option<Try<F::Output>> },
    }
}

impl<F: Future> Stage<F> {
    #[inline]
    pub(crate) fn new(body: F) -> Self {
        Self::Running { body, progress: Progress::FRESH }
    }

    /// Advances `job`, which is the current job. It gives a plain cancellation if, and only if, it
    /// has dropped the body.
    ///
    /// `trigger` is the job's own. As an argument its kind is known where this is inlined.
    #[inline(always)]
    pub(crate) fn poll(
        self: Pin<&mut Self>,
        job: &ActiveJob<'_>,
        trigger: Trigger<'_>,
    ) -> Poll<Try<F::Output>> {
        self.poll_with::<false>(job, trigger)
    }

    /// With `MAY_YIELD`, the start of the body is a point at which a busy task is made to yield.
    #[inline(always)]
    pub(super) fn poll_with<const MAY_YIELD: bool>(
        mut self: Pin<&mut Self>,
        job: &ActiveJob<'_>,
        trigger: Trigger<'_>,
    ) -> Poll<Try<F::Output>> {
        if let StageProjection::Running { body, progress } = self.as_mut().project() {
            let result = 'ended: {
                let mut step = progress.before_poll(job, trigger);
                if step == Step::PollBody {
                    let _wind_down = job
                        .is_winding_down()
                        .then(|| WindDownPoll::of_body(&*body, progress.may_drop_tasks()));
                    if !(MAY_YIELD && progress.is_fresh() && preempt::checkpoint(job.waker())) {
                        match catch(|| body.poll(&mut Context::from_waker(job.waker()))) {
                            Ok(Poll::Ready(value)) => break 'ended Ok(value),
                            Err(panic) => break 'ended Err(panic),
                            Ok(Poll::Pending) => {}
                        }
                    }
                    step = progress.after_poll(job, trigger);
                }
                if step == Step::Suspend {
                    return Poll::Pending;
                }
                prepare_to_drop(job);
                Err(Exception::cancelled())
            };
            return self.end(job, result);
        }
        self.poll_adopted(job)
    }

    /// The rest of a poll in which the caller has polled the body, and had `Pending` or a panic.
    pub(super) fn after_body(
        mut self: Pin<&mut Self>,
        job: &ActiveJob<'_>,
        panic: Option<Exception>,
    ) -> Poll<Try<F::Output>> {
        let StageProjection::Running { progress, .. } = self.as_mut().project() else {
            return self.poll_adopted(job);
        };
        if panic.is_none() {
            if progress.after_poll(job, *job.trigger()) == Step::Suspend {
                return Poll::Pending;
            }
            prepare_to_drop(job);
        }
        self.end(job, Err(panic.unwrap_or_else(Exception::cancelled)))
    }

    #[inline(always)]
    fn end(
        mut self: Pin<&mut Self>,
        job: &ActiveJob<'_>,
        result: Try<F::Output>,
    ) -> Poll<Try<F::Output>> {
        self.as_mut().drop_body();
        if !job.existing_node().is_some_and(Node::has_running_children) {
            return Poll::Ready(result);
        }
        self.as_mut().keep_result(result);
        self.poll_adopted(job)
    }

    #[inline(always)]
    pub(super) fn body(self: Pin<&mut Self>) -> Option<Pin<&mut F>> {
        match self.project() {
            StageProjection::Running { body, .. } => Some(body),
            StageProjection::Ended { .. } => None,
        }
    }

    #[cold]
    #[inline(never)]
    fn poll_adopted(self: Pin<&mut Self>, job: &ActiveJob<'_>) -> Poll<Try<F::Output>> {
        let StageProjection::Ended { result: slot @ Some(_) } = self.project() else {
            panic!("a future was polled after it had ended");
        };
        if job.existing_node().is_some_and(|node| node.poll_adopted(job.waker()).is_pending()) {
            return Poll::Pending;
        }
        Poll::Ready(slot.take().expect("matched above"))
    }

    /// Absent once the body has gone.
    #[inline(always)]
    pub(super) fn progress(&self) -> Option<Progress> {
        match self {
            Self::Running { progress, .. } => Some(*progress),
            Self::Ended { .. } => None,
        }
    }

    /// Changes the progress, unless the body has gone.
    #[inline(always)]
    pub(super) fn update(self: Pin<&mut Self>, change: impl FnOnce(&mut Progress)) {
        if let StageProjection::Running { progress, .. } = self.project() {
            change(progress);
        }
    }

    #[inline(always)]
    pub(crate) fn drop_body(mut self: Pin<&mut Self>) {
        // An assignment stores its new value even if dropping the old one panics.
        contain(|| self.set(Self::Ended { result: None }));
    }

    /// Stores the result where the body was.
    #[inline(always)]
    pub(crate) fn keep_result(self: Pin<&mut Self>, result: Try<F::Output>) {
        match self.project() {
            StageProjection::Ended { result: slot @ None } => *slot = Some(result),
            _ => unreachable!("the body has been dropped, and has one result"),
        }
    }

    #[inline]
    pub(crate) fn take_result(self: Pin<&mut Self>) -> Option<Try<F::Output>> {
        match self.project() {
            StageProjection::Ended { result } => result.take(),
            StageProjection::Running { .. } => None,
        }
    }
}

/// Flags all the work beneath a cancelled body, before any of it can see a part being dropped.
#[cold]
fn prepare_to_drop(job: &ActiveJob<'_>) {
    job.existing_node().into_iter().for_each(Node::cancel);
    job.begin_dropping_body();
}
