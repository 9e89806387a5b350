//! One child of a collect, and then its output.

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use crate::runtime::job::Branch;

pin_project! {
    #[project = ChildProjection]
    pub(super) enum Child<F: Future> {
        Running { #[pin] branch: Branch<F> },
        Ended { output: Option<F::Output> },
    }
}

/// The slots of a collect.
pub(super) type Children<'a, F> = Pin<&'a mut [Child<F>]>;

impl<F: Future> Child<F> {
    #[inline(always)]
    pub(super) fn new(future: impl IntoFuture<IntoFuture = F>) -> Self {
        Self::Running { branch: Branch::new(future.into_future()) }
    }

    #[inline(always)]
    pub(super) fn branch(self: Pin<&mut Self>) -> Option<Pin<&mut Branch<F>>> {
        match self.project() {
            ChildProjection::Running { branch } => Some(branch),
            ChildProjection::Ended { .. } => None,
        }
    }

    /// Polls the body of a fresh child, in the current job. If that ends, so does the child.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(super) fn start(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        /// Ends the child even if the body's destructor panics.
        struct End<F: Future>(*mut Child<F>, ManuallyDrop<F::Output>);

        impl<F: Future> Drop for End<F> {
            #[inline(always)]
            fn drop(&mut self) {
                // SAFETY: see below. The output is taken only here.
                unsafe {
                    self.0.write(Child::Ended { output: Some(ManuallyDrop::take(&mut self.1)) })
                }
            }
        }

        // SAFETY: the body is dropped where it is pinned, and is then overwritten. The rest of a fresh
        // branch owns nothing. `Pin::set` would do the same, but look at each part again.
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
            Self::Running { .. } => None,
            Self::Ended { output } => output.as_ref(),
        }
    }

    /// The branch, if it has been polled and has not ended.
    pub(super) fn suspended(&self) -> Option<&Branch<F>> {
        match self {
            Self::Running { branch } if !branch.is_fresh() => Some(branch),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn take_output(self: Pin<&mut Self>) -> Option<F::Output> {
        match self.project() {
            ChildProjection::Running { .. } => None,
            ChildProjection::Ended { output } => output.take(),
        }
    }

    /// [`Self::take_output`], once the collect has ended with a value for this child.
    #[inline(always)]
    pub(super) fn expect_output(self: Pin<&mut Self>) -> F::Output {
        self.take_output().expect("a collect or a fork was polled after it had ended")
    }
}
