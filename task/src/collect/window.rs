//! The children of a collect over an iterator: all of them, or a window that moves along it.

use std::mem;
use std::pin::Pin;
use std::task::{Poll, Waker, ready};

use super::child::Child;
use super::gather::{Ending, Gather};
use super::mode::{InPlace, Mode};
use super::round::Judge;
use super::row::{Row, each};
use crate::failure::contain;

/// The output that has ended a collect, and the position of its child.
type Decisive<F> = (usize, <F as Future>::Output);

/// Every child has a slot from the start.
pub(super) struct Whole<F: Future> {
    children: Row<Child<F>>,
    gather: Gather,
}

impl<F: Future> Whole<F> {
    #[inline(always)]
    pub(super) fn new(children: impl IntoIterator<Item: IntoFuture<IntoFuture = F>>) -> Self {
        Self { children: children.into_iter().map(Child::new).collect(), gather: Gather::default() }
    }

    pub(super) fn is_empty(&mut self) -> bool {
        self.children.as_mut().is_empty()
    }

    #[inline(never)]
    fn poll_gather<M: Mode<F>>(
        &mut self,
        waker: &Waker,
        judge: impl Judge<F::Output>,
    ) -> Poll<Ending<F::Output>> {
        self.gather.poll::<M, F>(self.children.as_mut(), waker, judge)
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
        judge: impl Judge<F::Output>,
    ) -> Poll<Result<impl ExactSizeIterator<Item = F::Output>, Decisive<F>>> {
        Poll::Ready(match ready!(self.poll_gather::<M>(waker, judge)) {
            Ending::All => Ok(self.outputs()),
            Ending::Decided(slot, output) => Err((slot, output)),
        })
    }
}

/// A child that ends makes room for the next of `I`.
///
/// Only the constructor knows that `I` is an iterator. rustc checks that an `async` block is `Send`
/// with its lifetimes erased, and could not then prove that of `items.iter().map(closure)`.
pub(super) struct Windowed<I, F: Future> {
    /// Absent until the first poll.
    whole: Option<Whole<F>>,
    /// Absent once it is exhausted.
    input: Option<I>,
    read: fn(&mut I) -> Option<F>,
    window: usize,
    /// For each slot, the position of its child in `outputs`.
    positions: Vec<usize>,
    outputs: Vec<Option<F::Output>>,
}

impl<I, F: Future> Windowed<I, F> {
    pub(super) fn new(input: I, window: usize) -> Self
    where
        I: Iterator<Item: IntoFuture<IntoFuture = F>>,
    {
        let read = |input: &mut I| input.next().map(IntoFuture::into_future);
        Self {
            whole: None,
            input: Some(input),
            read,
            window,
            positions: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// Gives the outputs in order, or else the decisive one.
    pub(super) fn poll(
        &mut self,
        waker: &Waker,
        judge: impl Judge<F::Output>,
    ) -> Poll<Result<Vec<F::Output>, F::Output>> {
        let Self { whole, input, read, window, positions, outputs } = self;
        let mut next = || {
            let child = read(input.as_mut()?);
            if child.is_none() {
                *input = None;
            }
            child
        };
        let Whole { children, gather } = whole.get_or_insert_with(|| {
            let mut first = Whole::new(std::iter::from_fn(&mut next).take(*window));
            positions.extend(0..first.children.as_mut().len());
            outputs.resize_with(positions.len(), || None);
            first
        });
        let refill = &mut |slot: usize, mut child: Pin<&mut Child<F>>| {
            outputs[positions[slot]] = child.as_mut().take_output();
            let Some(successor) = next() else { return false };
            positions[slot] = outputs.len();
            outputs.push(None);
            child.set(Child::new(successor));
            true
        };
        let ending =
            ready!(gather.poll_refilling::<InPlace, F>(children.as_mut(), waker, judge, refill));
        let outputs = mem::take(outputs);
        Poll::Ready(match ending {
            Ending::All => Ok(outputs
                .into_iter()
                .map(|output| output.expect("every child has ended"))
                .collect()),
            Ending::Decided(_, output) => {
                contain(|| drop((outputs, input.take())));
                Err(output)
            }
        })
    }
}

/// Either kind, for the futures that serve both.
pub(super) enum Source<I, F: Future> {
    Whole(Whole<F>),
    Windowed(Windowed<I, F>),
}

/// The children are pinned on the heap, and nothing else is pinned.
impl<I, F: Future> Unpin for Source<I, F> {}

impl<I, F: Future> Source<I, F> {
    /// Gives what `keep` makes of the outputs, in order, or else the decisive one.
    #[inline]
    pub(super) fn poll<T>(
        &mut self,
        waker: &Waker,
        judge: impl Judge<F::Output>,
        keep: impl FnMut(F::Output) -> T,
    ) -> Poll<Result<Vec<T>, F::Output>> {
        Poll::Ready(match self {
            Self::Whole(whole) => match ready!(whole.poll::<InPlace>(waker, judge)) {
                Ok(outputs) => Ok(outputs.map(keep).collect()),
                Err((_, output)) => Err(output),
            },
            Self::Windowed(windowed) => ready!(windowed.poll(waker, judge))
                .map(|outputs| outputs.into_iter().map(keep).collect()),
        })
    }
}
