//! What `#[task]` turns a direct `.await` into, and the futures that stay direct there.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::links;
use crate::context::{TaskContext, WithContext, WithValue};
use crate::handles::AwaitTry;

/// Proof that an `.await` stands directly in the body of a task.
#[derive(Debug)]
pub struct DirectAwait(());

impl DirectAwait {
    /// # Safety
    ///
    /// The future made with this proof is at once the operand of an `.await`, in an async block
    /// that is the whole future of a task.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(())
    }
}

/// A task, alone or inside wrappers whose work the driver can do in their place.
pub trait Linkable: Future {
    /// Polls it as the operand of a direct await.
    fn poll_direct(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        proof: &DirectAwait,
    ) -> Poll<Self::Output>;
}

/// The operand of a direct `.await`. Its inherent `direct` method, for tasks, is chosen over
/// [`AnyOperand::direct`].
#[derive(Debug)]
pub struct Operand<F>(pub F);

impl<F: Linkable> Operand<F> {
    /// The task, as one that may be linked.
    #[inline(always)]
    pub fn direct(self, proof: DirectAwait) -> Direct<F> {
        Direct { task: self.0, proof }
    }
}

/// Leaves any other operand as it is.
pub trait AnyOperand<F> {
    /// The operand.
    fn direct(self, proof: DirectAwait) -> F;
}

impl<F> AnyOperand<F> for Operand<F> {
    #[inline(always)]
    fn direct(self, _: DirectAwait) -> F {
        self.0
    }
}

pin_project! {
    /// A task that is awaited directly.
    #[derive(Debug)]
    pub struct Direct<F> {
        #[pin]
        task: F,
        proof: DirectAwait,
    }
}

impl<F: Linkable> Future for Direct<F> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.task.poll_direct(cx, this.proof)
    }
}

impl<F: Linkable> Linkable for AwaitTry<F> {
    #[inline]
    fn poll_direct(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        proof: &DirectAwait,
    ) -> Poll<Self::Output> {
        let polled = self.poll_by(|task| task.poll_direct(cx, proof));
        if polled.is_pending() {
            links::mark_catching();
        }
        polled
    }
}

impl<F: Linkable> Linkable for WithContext<F> {
    #[inline]
    fn poll_direct(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        proof: &DirectAwait,
    ) -> Poll<Self::Output> {
        poll_in_own_context(cx, proof, |poll| self.poll_by(poll))
    }
}

impl<F: Linkable, V: Send + Sync + 'static> Linkable for WithValue<F, V> {
    #[inline]
    fn poll_direct(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        proof: &DirectAwait,
    ) -> Poll<Self::Output> {
        poll_in_own_context(cx, proof, |poll| self.poll_by(poll))
    }
}

/// Polls the task inside a wrapper that gives it a context, and records that context in its link.
#[inline(always)]
pub(super) fn poll_in_own_context<F: Linkable>(
    cx: &mut Context<'_>,
    proof: &DirectAwait,
    wrapper: impl FnOnce(&mut dyn FnMut(Pin<&mut F>) -> Poll<F::Output>) -> Poll<F::Output>,
) -> Poll<F::Output> {
    let mut linked = None;
    let polled = wrapper(&mut |task| {
        let polled = task.poll_direct(cx, proof);
        if polled.is_pending() {
            // Leaving the context runs interceptors, which must find no links (rule 5).
            linked = links::take().map(|links| (links, TaskContext::current()));
        }
        polled
    });
    if let Some((links, context)) = linked {
        links.restore_in(context);
    }
    polled
}
