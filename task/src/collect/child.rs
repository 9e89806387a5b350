//! One child of a collect, and then its output.

use std::pin::Pin;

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
