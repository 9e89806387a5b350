//! The one loop behind every collect: each child is a [`Branch`] in a slot of its own.

use std::collections::VecDeque;
use std::mem;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::slots::Slots;
use super::turns::{Pause, Turns};
use crate::failure::{FirstFailure, Try, catch, contain};
use crate::frame;
use crate::runtime::job::{ActiveJob, Branch, Hold, Node, Trigger};
use crate::runtime::park::park;
use crate::runtime::{current, preempt};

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
    slots: Option<Slots<Slot<F>>>,
    turns: Turns,
    last_poll: LastPoll,
    hold: Hold,
    tally: Tally<I, F, T, B>,
}

/// Where a suspended collect was polled.
#[derive(Default)]
struct LastPoll {
    /// The node of the job that polled it, if that had one. Any child's node is beneath it.
    outer: Option<Arc<Node>>,
    had_outer: bool,
    was_winding_down: bool,
}

struct Tally<I, F: Future, T, B> {
    /// Absent once it is exhausted.
    input: Option<I>,
    read: fn(&mut I) -> Option<F>,
    /// How many children the input promises at least.
    expected: usize,
    judge: Judge<F::Output, T, B>,
    kept: Vec<Option<T>>,
    /// How many children have been read and have not ended.
    running: usize,
    /// How many of those hold the collect.
    held: usize,
    /// Whether the outer job's cancellation has kept a child from starting.
    has_held_back: bool,
    /// Whether it has dropped one.
    was_cut_short: bool,
    verdict: FirstFailure<B>,
}

pin_project! {
    struct Slot<F: Future> {
        #[pin]
        child: Option<Branch<F>>,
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
            held: 0,
            has_held_back: false,
            was_cut_short: false,
            verdict: FirstFailure::new(),
        };
        let (turns, last_poll, hold) = Default::default();
        Self { window, slots: None, turns, last_poll, hold, tally }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<ControlFlow<B, Vec<T>>> {
        current::with_job(|outer| self.poll_in(outer, cx.waker()))
    }

    fn poll_in(
        &mut self,
        outer: Option<&ActiveJob<'_>>,
        waker: &Waker,
    ) -> Poll<ControlFlow<B, Vec<T>>> {
        let Self { turns, tally, .. } = self;
        let mut is_stopping = tally.verdict.has_failed();
        let slots = if let Some(slots) = &mut self.slots {
            slots.take_woken(&mut turns.due);
            tally.has_held_back &= self.last_poll.was_in(outer);
            add_unwoken(slots.values(), &self.last_poll, outer, &mut turns.due);
            slots
        } else {
            self.slots.insert(Slots::new(tally.first_children(self.window)))
        };

        let count = slots.values().len();
        let mut must_resume = false;
        turns.begin_poll();
        loop {
            if !is_stopping && tally.verdict.has_failed() {
                is_stopping = true;
                turns.visit_all();
            }
            let Some(slot) = (!must_resume).then(|| turns.next(count)).flatten() else { break };
            if let Some(reason) = tally.advance(slots, slot, outer) {
                turns.pause(slot, reason);
                must_resume = true;
            }
        }

        self.hold.renew(outer.filter(|_| tally.held > 0), waker);
        if tally.running == 0 {
            return tally.finish(waker);
        }
        self.last_poll = LastPoll::new(outer);
        if must_resume {
            waker.wake_by_ref()
        } else {
            slots.suspend(waker)
        }
        if tally.has_held_back && !is_stopping { park(waker) } else { Poll::Pending }
    }
}

impl LastPoll {
    fn new(outer: Option<&ActiveJob<'_>>) -> Self {
        Self {
            outer: outer.filter(|job| job.existing_node().is_some()).map(ActiveJob::shared_node),
            had_outer: outer.is_some(),
            was_winding_down: outer.is_some_and(ActiveJob::is_winding_down),
        }
    }

    /// As far as the nodes beneath the collect can tell.
    fn was_in(&self, outer: Option<&ActiveJob<'_>>) -> bool {
        let node = outer.and_then(ActiveJob::existing_node).map(std::ptr::from_ref);
        self.had_outer == outer.is_some() && self.outer.as_ref().map(Arc::as_ptr) == node
    }
}

/// Adds the slots that need a poll although nothing woke them.
fn add_unwoken<F: Future>(
    slots: &[Slot<F>],
    last_poll: &LastPoll,
    outer: Option<&ActiveJob<'_>>,
    due: &mut VecDeque<usize>,
) {
    let children = slots.iter().enumerate().filter_map(|(i, slot)| Some((i, slot.child.as_ref()?)));
    if outer.is_some_and(ActiveJob::is_winding_down) && !last_poll.was_winding_down {
        *due = children.map(|(slot, _)| slot).collect();
    } else if !last_poll.was_in(outer) {
        let has_moved = |child: &Branch<F>| child.has_node() || child.is_fresh();
        due.extend(children.filter(|(_, child)| has_moved(child)).map(|(slot, _)| slot));
    } else if frame::is_recording() {
        due.extend(children.map(|(slot, _)| slot).take(1));
    }
}

impl<I, F: Future, T, B> Tally<I, F, T, B> {
    fn first_children(&mut self, window: usize) -> Vec<Slot<F>> {
        let expected = self.expected.min(window);
        self.kept.reserve(expected);
        let mut slots = Vec::with_capacity(expected);
        slots.extend(std::iter::from_fn(|| self.next_child()).take(window));
        slots
    }

    #[inline]
    fn next_child(&mut self) -> Option<Slot<F>> {
        let input = self.input.as_mut()?;
        if self.verdict.has_failed() || self.was_cut_short {
            return None;
        }
        match catch(|| (self.read)(input)) {
            Ok(Some(child)) => {
                self.running += 1;
                self.kept.push(None);
                return Some(Slot {
                    child: Some(Branch::new(child)),
                    position: self.kept.len() - 1,
                });
            }
            Ok(None) => self.input = None,
            Err(panic) => drop(self.verdict.offer(Err(panic))),
        }
        None
    }

    /// Polls a slot's child, and its successors for as long as they end at once. Gives the reason,
    /// if there is one, for the collect to make way before it polls another.
    #[inline]
    fn advance(
        &mut self,
        slots: &mut Slots<Slot<F>>,
        slot: usize,
        outer: Option<&ActiveJob<'_>>,
    ) -> Option<Pause> {
        slots.with(slot, |mut slot, waker, is_other_woken| {
            loop {
                let position = slot.position;
                let mut child = slot.as_mut().project().child.as_pin_mut()?;
                let must_stop = self.verdict.has_failed();
                if child.is_fresh()
                    && !must_stop
                    && let Some(outer) = outer
                    && is_holding_back(outer)
                {
                    self.has_held_back = true;
                    return None;
                }
                self.held -= usize::from(child.is_held());
                let trigger = Trigger::Sibling { must_stop, is_other_woken };
                let Poll::Ready(result) = child.as_mut().poll(outer, trigger, waker) else {
                    self.held += usize::from(child.is_held());
                    return match child.was_preempted() {
                        true => Some(Pause::Preempted),
                        false => (!preempt::has_tokio_budget()).then_some(Pause::OutOfBudget),
                    };
                };
                self.record(position, result);
                slot.set(self.next_child().unwrap_or(Slot { child: None, position: 0 }));
            }
        })
    }

    #[inline]
    fn record(&mut self, position: usize, result: Try<F::Output>) {
        self.running -= 1;
        match result.map(|output| (self.judge)(position, output)) {
            Ok(Continue(value)) => self.kept[position] = Some(value),
            Ok(Break(verdict)) => drop(self.verdict.offer(Ok(verdict))),
            Err(exception) if exception.is_plain_cancellation() => self.was_cut_short = true,
            Err(panic) => drop(self.verdict.offer(Err(panic))),
        }
    }

    /// Every child has ended.
    fn finish(&mut self, waker: &Waker) -> Poll<ControlFlow<B, Vec<T>>> {
        let kept = mem::take(&mut self.kept);
        let verdict = self.verdict.take();
        if verdict.is_none() && !self.was_cut_short {
            let values = kept.into_iter().map(|value| value.expect("every child has ended"));
            return Poll::Ready(Continue(values.collect()));
        }
        contain(|| drop((kept, self.input.take())));
        match verdict {
            Some(verdict) => Poll::Ready(Break(verdict.unwrap_or_else(|panic| panic.rethrow()))),
            None => park(waker),
        }
    }
}

/// Whether no child may start in `job`. That gives the job a node, by which the collect will know
/// if it is moved to another.
#[inline(always)]
fn is_holding_back(job: &ActiveJob<'_>) -> bool {
    job.is_stopping() && job.node().is_cancelled()
}
