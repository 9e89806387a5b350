//! The one loop behind every collect: each child is a boundary in a lane of its own.

use std::mem;
use std::ops::ControlFlow::{self, Break, Continue};
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::lanes::Lanes;
use crate::failure::{Try, catch, contain};
use crate::frame;
use crate::runtime::job::{Boundary, Lineage};
use crate::runtime::{Whereabouts, site};

/// A window that holds any number of children.
pub(super) const UNLIMITED: usize = usize::MAX;

/// Given a child's position and output, keeps a `T` for it or ends the collect with a `B`.
type Judge<O, T, B> = fn(usize, O) -> ControlFlow<B, T>;

/// Runs the futures `F` that come from the iterator `I`.
///
/// Only the constructor knows that `I` is an iterator. rustc checks that an `async` block is `Send`
/// with its lifetimes erased, and could not then prove that of `items.iter().map(closure)`.
pub(super) struct Gather<I, F: Future, T, B> {
    window: usize,
    /// Absent until the first poll.
    lanes: Option<Lanes<Lane<F>>>,
    due: Vec<usize>,
    suspended_in: Whereabouts,
    tally: Tally<I, F, T, B>,
}

struct Tally<I, F: Future, T, B> {
    /// Absent once it is exhausted.
    input: Option<I>,
    read: fn(&mut I) -> Option<F>,
    /// How many children the input promises at least.
    expected: usize,
    judge: Judge<F::Output, T, B>,
    kept: Vec<Option<T>>,
    running: usize,
    /// Children from this position on may not start.
    held_back_from: usize,
    /// The first reason to stop.
    verdict: Option<Try<B>>,
}

pin_project! {
    struct Lane<F: Future> {
        #[pin]
        child: Option<Boundary<F>>,
        position: usize,
    }
}

/// The children are pinned on the heap, and nothing else is pinned.
impl<I, F: Future, T, B> Unpin for Gather<I, F, T, B> {}

impl<I, F: Future, T, B> Gather<I, F, T, B> {
    pub(super) fn new(input: I, window: usize, judge: Judge<F::Output, T, B>) -> Self
    where
        I: Iterator<Item: IntoFuture<IntoFuture = F>>,
    {
        let tally = Tally {
            expected: input.size_hint().0,
            input: Some(input),
            read: |input| input.next().map(IntoFuture::into_future),
            judge,
            kept: Vec::new(),
            running: 0,
            held_back_from: usize::MAX,
            verdict: None,
        };
        Self { window, lanes: None, due: Vec::new(), suspended_in: Whereabouts::default(), tally }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<ControlFlow<B, Vec<T>>> {
        let tally = &mut self.tally;
        let was_stopping = tally.verdict.is_some();
        let lanes = if let Some(lanes) = &mut self.lanes {
            lanes.take_woken(&mut self.due);
            add_unwoken(lanes, &self.suspended_in, &mut self.due);
            tally.hold_back_if_cancelled();
            self.due.drain(..).for_each(|lane| tally.advance(lanes, lane));
            lanes
        } else {
            let lanes = self.lanes.insert(Lanes::new(tally.first_children(self.window)));
            (0..lanes.values().len()).for_each(|lane| tally.advance(lanes, lane));
            lanes
        };
        if !was_stopping && tally.verdict.is_some() {
            (0..lanes.values().len()).for_each(|lane| tally.advance(lanes, lane));
        }
        if tally.running > 0 {
            self.suspended_in = Whereabouts::here();
            lanes.suspend(cx.waker());
            return Poll::Pending;
        }

        let kept = mem::take(&mut tally.kept);
        Poll::Ready(match tally.verdict.take() {
            None => Continue(
                kept.into_iter().map(|value| value.expect("every child has ended")).collect(),
            ),
            Some(verdict) => {
                contain(|| drop((kept, tally.input.take())));
                Break(verdict.unwrap_or_else(|panic| panic.rethrow()))
            }
        })
    }
}

/// Adds the lanes that need a poll although nothing woke them.
fn add_unwoken<F: Future>(
    lanes: &Lanes<Lane<F>>,
    suspended_in: &Whereabouts,
    due: &mut Vec<usize>,
) {
    let children = lanes
        .values()
        .iter()
        .enumerate()
        .filter_map(|(lane, Lane { child, .. })| Some((lane, child.as_ref()?)));
    if site::is_delivering() {
        due.extend(children.filter(|(_, child)| child.has_result_waiting()).map(|(lane, _)| lane));
    } else if !suspended_in.is_here() {
        due.extend(children.filter(|(_, child)| child.has_node()).map(|(lane, _)| lane));
    } else if frame::is_recording() {
        due.extend(children.map(|(lane, _)| lane).take(1));
    }
}

impl<I, F: Future, T, B> Tally<I, F, T, B> {
    fn first_children(&mut self, window: usize) -> Vec<Lane<F>> {
        let expected = self.expected.min(window);
        self.kept.reserve(expected);
        let mut lanes = Vec::with_capacity(expected);
        lanes.extend(std::iter::from_fn(|| self.next_child()).take(window));
        lanes
    }

    /// A cancelled job polls its body only to hand it results. To start a shielded child then would
    /// earn another such poll, and so on through the whole input.
    fn hold_back_if_cancelled(&mut self) {
        let is_cancelled = site::is_delivering() && site::is_cancelled();
        self.held_back_from =
            if is_cancelled { self.held_back_from.min(self.kept.len()) } else { usize::MAX };
    }

    #[inline]
    fn next_child(&mut self) -> Option<Lane<F>> {
        let input = self.input.as_mut().filter(|_| self.verdict.is_none())?;
        match catch(|| (self.read)(input)) {
            Ok(Some(child)) => {
                self.running += 1;
                self.kept.push(None);
                return Some(Lane {
                    child: Some(Boundary::new(child)),
                    position: self.kept.len() - 1,
                });
            }
            Ok(None) => self.input = None,
            Err(panic) => self.stop(Err(panic)),
        }
        None
    }

    /// Polls a lane's child, and its successors for as long as they end at once.
    #[inline]
    fn advance(&mut self, lanes: &mut Lanes<Lane<F>>, lane: usize) {
        lanes.with(lane, |mut lane, waker| {
            let cx = &mut Context::from_waker(waker);
            while let (position, Some(child)) =
                (lane.position, lane.as_mut().project().child.as_pin_mut())
            {
                let is_stopping = self.verdict.is_some();
                if position >= self.held_back_from && !is_stopping {
                    // It stays due, in case the collect is moved to a job that is not cancelled.
                    return waker.wake_by_ref();
                }
                let Poll::Ready(result) = child.poll(cx, Lineage::Ambient, |_| is_stopping) else {
                    return;
                };
                self.record(position, result);
                lane.set(self.next_child().unwrap_or(Lane { child: None, position: 0 }));
            }
        });
    }

    #[inline]
    fn record(&mut self, position: usize, result: Try<F::Output>) {
        self.running -= 1;
        match result.map(|output| (self.judge)(position, output)) {
            Ok(Continue(value)) => self.kept[position] = Some(value),
            Ok(Break(verdict)) => self.stop(Ok(verdict)),
            Err(exception) => self.stop(Err(exception)),
        }
    }

    /// A later reason is dropped, which sends a panic to the hook.
    fn stop(&mut self, reason: Try<B>) {
        match self.verdict {
            None => self.verdict = Some(reason),
            Some(_) => contain(|| drop(reason)),
        }
    }
}
