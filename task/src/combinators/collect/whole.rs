//! The children of a collect in which each has a slot from the start.

use std::task::{Poll, Waker};

use super::child::Child;
use super::collector::{Collector, Decisive};
use super::mode::Mode;
use super::pinned::{PinnedSlice, each};
use super::round::IsDecisive;

pub(super) struct Whole<F: Future> {
    pub(super) children: PinnedSlice<Child<F>>,
    pub(super) collector: Collector,
}

impl<F: Future> Whole<F> {
    #[inline(always)]
    pub(super) fn new(children: impl IntoIterator<Item: IntoFuture<IntoFuture = F>>) -> Self {
        Self {
            children: children.into_iter().map(Child::new).collect(),
            collector: Collector::default(),
        }
    }

    pub(super) fn is_empty(&mut self) -> bool {
        self.children.as_mut().is_empty()
    }

    /// Takes the outputs, once a poll has found them all there.
    #[inline(always)]
    pub(super) fn outputs(&mut self) -> impl ExactSizeIterator<Item = F::Output> {
        each(self.children.as_mut()).map(Child::expect_output)
    }

    /// Gives the outputs in order, or else the decisive one.
    #[inline(always)]
    pub(super) fn poll<M: Mode<F>>(
        &mut self,
        waker: &Waker,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Poll<Result<impl ExactSizeIterator<Item = F::Output>, Decisive<F>>> {
        self.collector
            .poll::<M, F>(self.children.as_mut(), waker, is_decisive)
            .map_ok(|()| self.outputs())
    }
}
