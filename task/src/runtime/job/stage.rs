//! The life of a job's body: run it, wind it down if it is stopped, and wait for adopted work.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::Outcome;
use crate::failure::{Exception, Try, catch, contain};
use crate::runtime::site::JobSource;

/// When a job is asked whether it should stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    /// Before the body's first poll.
    Start,
    /// Before a later poll.
    Resume,
    /// After a poll that suspended.
    Suspend,
    /// During a poll, when the job has just got its node. Only a boundary asks at this moment.
    Register,
}

pin_project! {
    #[project = StageProjection]
    pub(crate) enum Stage<F: Future> {
        // `next` is `None` once the body has been stopped.
        Running { #[pin] body: F, next: Option<Moment> },
        Ended { result: Option<Try<F::Output>> },
    }
}

impl<F: Future> Stage<F> {
    #[inline]
    pub(crate) fn new(body: F) -> Self {
        Self::Running { body, next: Some(Moment::Start) }
    }

    /// Advances the job, from inside its site. The result is then ready to take.
    #[inline]
    pub(crate) fn poll(
        mut self: Pin<&mut Self>,
        job: &impl JobSource,
        mut should_stop: impl FnMut(Moment) -> bool,
        cx: &mut Context<'_>,
    ) -> Poll<Outcome> {
        if let StageProjection::Running { mut body, next } = self.as_mut().project() {
            let mut is_due = next.is_some_and(|moment| !should_stop(moment));
            let result = loop {
                if is_due {
                    match catch(|| body.as_mut().poll(cx)) {
                        Ok(Poll::Ready(value)) => break Ok(value),
                        Err(panic) => break Err(panic),
                        Ok(Poll::Pending) if next.is_some() && !should_stop(Moment::Suspend) => {
                            *next = Some(Moment::Resume);
                            return Poll::Pending;
                        }
                        Ok(Poll::Pending) => {}
                    }
                }
                *next = None;
                is_due = match job.existing_node() {
                    Some(node) => ready!(node.poll_wound_down(cx.waker())),
                    None => false,
                };
                if !is_due {
                    break Err(Exception::cancelled());
                }
            };
            self.as_mut().end(result);
        }

        let StageProjection::Ended { result: Some(result) } = self.project() else {
            panic!("a future was polled after it had ended");
        };
        let outcome = Outcome::of(result);
        if let Some(node) = job.existing_node()
            && node.poll_adopted(cx.waker()).is_pending()
        {
            if outcome != Outcome::Cancelled {
                node.hold_result();
            }
            return Poll::Pending;
        }
        Poll::Ready(outcome)
    }

    /// Drops the body, and keeps `result` in its place.
    #[inline]
    pub(crate) fn end(mut self: Pin<&mut Self>, result: Try<F::Output>) {
        // An assignment stores its new value even if dropping the old one panics.
        contain(|| self.set(Self::Ended { result: Some(result) }));
    }

    #[inline]
    pub(crate) fn take_result(self: Pin<&mut Self>) -> Option<Try<F::Output>> {
        match self.project() {
            StageProjection::Ended { result } => result.take(),
            StageProjection::Running { .. } => None,
        }
    }
}
