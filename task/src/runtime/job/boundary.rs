//! A future's only branch, as in a timeout.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::{Branch, Hold, Trigger};
use crate::failure::Try;
use crate::runtime::current;
use crate::runtime::park::park;

pin_project! {
    /// A [`Branch`] of the current job, which it holds as needed.
    pub(crate) struct Boundary<F: Future> {
        #[pin]
        branch: Branch<F>,
        hold: Hold,
        // The body was dropped while a job above was winding down.
        is_parked: bool,
    }
}

impl<F: Future> Boundary<F> {
    #[inline]
    pub(crate) fn new(body: F) -> Self {
        Self { branch: Branch::new(body), hold: Hold::default(), is_parked: false }
    }

    /// Whether its last poll ended in a forced yield.
    #[inline]
    pub(crate) fn was_preempted(&self) -> bool {
        self.branch.was_preempted()
    }

    /// Gives the body's value, or `None` if `trigger` cancelled it. A panic is rethrown.
    ///
    /// `poll_trigger` is called when the body suspends. It has the waker woken when the trigger
    /// fires, or says that it has fired.
    #[inline(always)]
    pub(crate) fn poll(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        trigger: Trigger<'_>,
        poll_trigger: impl FnOnce(&mut Context<'_>) -> Poll<()>,
    ) -> Poll<Option<F::Output>> {
        let mut this = self.project();
        if *this.is_parked {
            let has_fired = !current::is_winding_down() && trigger.has_fired(current::now);
            return if has_fired { Poll::Ready(None) } else { park(cx.waker()) };
        }
        let polled: Poll<Try<F::Output>> = current::with_job(
            #[inline(always)]
            |outer| {
                let polled = this.branch.as_mut().poll(outer, trigger, cx.waker());
                let is_held = polled.is_pending() && this.branch.is_held();
                this.hold.renew(outer.filter(|_| is_held), cx.waker());
                polled
            },
        );
        match polled {
            Poll::Ready(Ok(value)) => Poll::Ready(Some(value)),
            Poll::Ready(Err(panic)) if !panic.is_plain_cancellation() => panic.rethrow(),
            // The caller's own cancellation must not be mistaken for the trigger.
            Poll::Ready(Err(_)) if current::is_winding_down() => {
                *this.is_parked = true;
                park(cx.waker())
            }
            Poll::Ready(Err(_)) => Poll::Ready(None),
            Poll::Pending => {
                if this.branch.awaits_trigger() && poll_trigger(cx).is_ready() {
                    this.branch.stop();
                    cx.waker().wake_by_ref();
                }
                Poll::Pending
            }
        }
    }
}
