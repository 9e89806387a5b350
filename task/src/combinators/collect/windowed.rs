//! The children of a collect that runs only some of an iterator's at a time.

use std::mem;
use std::pin::Pin;
use std::task::{Poll, Waker, ready};

use super::child::Child;
use super::collector::Decisive;
use super::mode::InPlace;
use super::round::IsDecisive;
use super::whole::Whole;
use crate::failure::contain;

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
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Poll<Result<impl Iterator<Item = F::Output>, Decisive<F>>> {
        let Self { whole, input, read, window, positions, outputs } = self;
        let mut next = || {
            let child = read(input.as_mut()?);
            if child.is_none() {
                *input = None;
            }
            child
        };
        let Whole { children, collector } = whole.get_or_insert_with(|| {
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
        let ended = ready!(collector.poll_refilling::<InPlace, F>(
            children.as_mut(),
            waker,
            is_decisive,
            refill
        ));
        let outputs = mem::take(outputs);
        if let Err(decisive) = ended {
            contain(|| drop((outputs, input.take())));
            return Poll::Ready(Err(decisive));
        }
        Poll::Ready(Ok(outputs.into_iter().map(|output| output.expect("every child has ended"))))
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
        is_decisive: impl IsDecisive<F::Output>,
        keep: impl FnMut(F::Output) -> T,
    ) -> Poll<Result<Vec<T>, F::Output>> {
        match self {
            Self::Whole(all) => {
                all.poll::<InPlace>(waker, is_decisive).map_ok(|all| all.map(keep).collect())
            }
            Self::Windowed(some) => {
                some.poll(waker, is_decisive).map_ok(|all| all.map(keep).collect())
            }
        }
        .map_err(|(_, output)| output)
    }
}
