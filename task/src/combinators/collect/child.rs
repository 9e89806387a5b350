//! One child of a collect, and then its output.
//!
//! The branch of a pinned child is pinned, and its output is not.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr;
use std::task::{Context, Poll, ready};

use crate::runtime::job::Branch;

pub(super) enum Child<F: Future> {
    Running(Running<F>),
    Ended(Option<F::Output>),
}

/// A branch whose destructor is not inlined. That of a child that has ended is then small enough to
/// be, and the optimiser removes it.
pub(super) struct Running<F: Future>(ManuallyDrop<Branch<F>>);

impl<F: Future> Drop for Running<F> {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the branch is dropped only here, and where it is pinned.
        unsafe { ManuallyDrop::drop(&mut self.0) }
    }
}

/// The slots of a collect.
pub(super) type Children<'a, F> = Pin<&'a mut [Child<F>]>;

impl<F: Future> Child<F> {
    #[inline(always)]
    pub(super) fn new(future: impl IntoFuture<IntoFuture = F>) -> Self {
        Self::running(Branch::new(future.into_future()))
    }

    #[inline(always)]
    pub(super) fn running(branch: Branch<F>) -> Self {
        Self::Running(Running(ManuallyDrop::new(branch)))
    }

    #[inline(always)]
    pub(super) fn branch(self: Pin<&mut Self>) -> Option<Pin<&mut Branch<F>>> {
        // SAFETY: see the module's rule.
        unsafe {
            let Self::Running(Running(branch)) = self.get_unchecked_mut() else { return None };
            Some(Pin::new_unchecked(branch))
        }
    }

    /// Polls the body in the current job. If that ends, so does the child.
    ///
    /// The child must have no node, which would be leaked.
    #[inline(always)]
    pub(super) fn poll_body(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        /// Ends the child even if the body's destructor panics.
        struct End<F: Future>(*mut Child<F>, ManuallyDrop<F::Output>);

        impl<F: Future> Drop for End<F> {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: the body has just been dropped, so the child is free to be overwritten.
                // The output is taken only here.
                unsafe { self.0.write(Child::Ended(Some(ManuallyDrop::take(&mut self.1)))) }
            }
        }

        debug_assert!(!self.suspended().is_some_and(Branch::has_node));
        // SAFETY: the body is dropped where it is pinned, and is then overwritten. The rest of a branch
        // with no node owns nothing. `Pin::set` would do the same, but look at each part again.
        unsafe {
            let this = ptr::from_mut(self.get_unchecked_mut());
            let body = Pin::new_unchecked(&mut *this).branch().and_then(Branch::body);
            let mut body = body.expect("a collect or a fork was polled after it had ended");
            let output = ready!(body.as_mut().poll(cx));
            let _end = End(this, ManuallyDrop::new(output));
            ptr::drop_in_place(body.get_unchecked_mut());
        }
        Poll::Ready(())
    }

    #[inline(always)]
    pub(super) fn output(&self) -> Option<&F::Output> {
        match self {
            Self::Running(_) => None,
            Self::Ended(output) => output.as_ref(),
        }
    }

    /// The branch, if it has been polled and has not ended.
    #[inline(always)]
    pub(super) fn suspended(&self) -> Option<&Branch<F>> {
        match self {
            Self::Running(Running(branch)) if !branch.is_fresh() => Some(branch),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn take_output(self: Pin<&mut Self>) -> Option<F::Output> {
        // SAFETY: see the module's rule.
        let Self::Ended(output) = (unsafe { self.get_unchecked_mut() }) else { return None };
        output.take()
    }

    /// [`Self::take_output`], once the collect has ended with a value for this child.
    #[inline(always)]
    pub(super) fn expect_output(self: Pin<&mut Self>) -> F::Output {
        self.take_output().expect("a collect or a fork was polled after it had ended")
    }
}
