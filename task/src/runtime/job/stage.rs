//! The life of a job's body: run it, wind it down if it is stopped, and wait for adopted work.

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use pin_project_lite::pin_project;

use super::{Node, Outcome};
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

    /// Advances the job, from inside its site.
    #[inline(always)]
    pub(crate) fn poll(
        mut self: Pin<&mut Self>,
        job: &impl JobSource,
        mut should_stop: impl FnMut(Moment) -> bool,
        cx: &mut Context<'_>,
    ) -> Poll<Try<F::Output>> {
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
                is_due = ready!(wind_down(job, cx.waker()));
                if !is_due {
                    break Err(Exception::cancelled());
                }
            };
            self.as_mut().drop_body();
            if !job.existing_node().is_some_and(Node::has_had_children) {
                return Poll::Ready(result);
            }
            self.as_mut().keep_result(result);
        }
        self.poll_adopted(job, cx.waker())
    }

    #[cold]
    #[inline(never)]
    fn poll_adopted(
        self: Pin<&mut Self>,
        job: &dyn JobSource,
        waker: &Waker,
    ) -> Poll<Try<F::Output>> {
        let StageProjection::Ended { result: slot @ Some(_) } = self.project() else {
            panic!("a future was polled after it had ended");
        };
        if let Some(node) = job.existing_node()
            && node.poll_adopted(waker).is_pending()
        {
            if slot.as_ref().map(Outcome::of) != Some(Outcome::Cancelled) {
                node.hold_result();
            }
            return Poll::Pending;
        }
        Poll::Ready(slot.take().expect("matched above"))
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

/// Gives whether the body has a result to collect.
#[cold]
fn wind_down(job: &dyn JobSource, waker: &Waker) -> Poll<bool> {
    job.existing_node().map_or(Poll::Ready(false), |node| node.poll_wound_down(waker))
}
