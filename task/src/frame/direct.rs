//! What `#[task]` turns a direct `.await` into, so that a borrowing child can be linked.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::Handle;

/// Proof that an `.await` stands directly in the body of a `#[task]` function.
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

    #[inline(always)]
    pub(crate) fn certify<T>(self, handle: Handle<'_, T, false>) -> Certified<'_, T> {
        Certified { handle }
    }
}

/// The operand of a direct `.await`. Its inherent `direct` method, for borrowing tasks, is chosen
/// over [`AnyOperand::direct`].
#[derive(Debug)]
pub struct Operand<F>(pub F);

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
    /// A borrowing task that may be linked.
    pub struct Certified<'a, T> {
        #[pin]
        handle: Handle<'a, T, false>,
    }
}

impl<T> Future for Certified<'_, T> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        // SAFETY: a `DirectAwait` was spent to make this future.
        unsafe { self.project().handle.poll_as(cx, true) }
    }
}
