//! Polls children, on any thread, and notes in the tally what comes of that.

use std::pin::Pin;
use std::sync::OnceLock;
use std::task::Poll;

use super::child::Child;
use super::tally::Tally;
use super::turns::Turn;
use super::wakers::{LazyWaker, SlotWakers, WakerSource};
use crate::failure::Try;
use crate::runtime::job::{ActiveJob, NodeSlot, Siblings, Trigger};
use crate::runtime::preempt;

/// Says whether a child's output ends the collect.
pub(super) trait Judge<T>: Fn(&T) -> bool + Copy + Sync {}

impl<T, J: Fn(&T) -> bool + Copy + Sync> Judge<T> for J {}

pub(super) struct Round<'a> {
    pub(super) outer: Option<&'a ActiveJob<'a>>,
    pub(super) tally: &'a OnceLock<Box<Tally>>,
    pub(super) slots: usize,
}

/// What a child was to the tally before a poll.
#[derive(Clone, Copy, Default)]
struct Before {
    was_suspended: bool,
    was_held: bool,
}

impl Round<'_> {
    pub(super) fn tally(&self) -> &Tally {
        self.tally.get_or_init(|| Tally::new(self.slots))
    }

    /// Starts `children` in order, until the collect must yield or is held back.
    ///
    /// While they end at once and need no node, one job and one waker serve for them all.
    #[inline(always)]
    pub(super) fn start<'a, F: Future + 'a>(
        &self,
        children: &mut impl Iterator<Item = (usize, Pin<&'a mut Child<F>>)>,
        is_decisive: impl Judge<F::Output>,
    ) {
        while children.size_hint().1 != Some(0) && self.may_go_on() {
            let (node, waker) = (NodeSlot::new(), LazyWaker::new(self));
            let trigger = Trigger::Sibling { must_stop: false, siblings: self };
            let unusual = waker.with(
                #[inline(always)]
                |job_waker| {
                    ActiveJob::enter_branch(
                        self.outer,
                        trigger,
                        &node,
                        job_waker,
                        #[inline(always)]
                        |job| loop {
                            let (slot, mut child) = children.next()?;
                            waker.set_slot(slot);
                            match child.as_mut().branch()?.start_in(job, trigger) {
                                Poll::Ready(Ok(output))
                                    if node.get().is_none() && !is_decisive(&output) =>
                                {
                                    child.set(Child::Ended { output: Some(output) });
                                }
                                polled => return Some((slot, child, polled)),
                            }
                            if children.size_hint().1 == Some(0) || !self.may_go_on() {
                                return None;
                            }
                        },
                    )
                },
            );
            let Some((slot, child, polled)) = unusual else { return };
            self.take_over(slot, child, polled, node, is_decisive);
        }
    }

    /// Whether another child may start.
    #[inline(always)]
    fn may_go_on(&self) -> bool {
        self.tally.get().is_none_or(|tally| !tally.is_paused() && !tally.has_failed())
            && !self.is_held_back()
    }

    /// Whether a cancellation of the outer job keeps children from starting. That gives the job a
    /// node, by which the collect will know if it is moved to another.
    #[inline(always)]
    pub(super) fn is_held_back(&self) -> bool {
        matches!(self.outer, Some(job) if job.is_stopping() && job.node().is_cancelled())
    }

    #[cold]
    #[inline(never)]
    fn take_over<F: Future>(
        &self,
        slot: usize,
        mut child: Pin<&mut Child<F>>,
        polled: Poll<Try<F::Output>>,
        node: NodeSlot,
        is_decisive: impl Judge<F::Output>,
    ) {
        let branch = child.as_mut().branch().expect("it has just been polled");
        let waker = LazyWaker::new(self);
        waker.set_slot(slot);
        waker.with(|waker| branch.take_over(node, polled.is_ready(), waker));
        self.record(slot, child, Before::default(), polled, is_decisive);
    }

    /// Polls a child that has suspended, or drops an unstarted one if the collect has failed.
    pub(super) fn resume<F: Future>(
        &self,
        slot: usize,
        mut child: Pin<&mut Child<F>>,
        is_decisive: impl Judge<F::Output>,
    ) {
        let tally = self.tally();
        let Some(branch) = child.as_mut().branch() else { return };
        let before = Before { was_suspended: !branch.is_fresh(), was_held: branch.is_held() };
        let trigger = Trigger::Sibling { must_stop: tally.has_failed(), siblings: self };
        let polled = tally.wakers.with(slot, |waker| branch.poll(self.outer, trigger, waker));
        self.record(slot, child, before, polled, is_decisive);
    }

    fn record<F: Future>(
        &self,
        slot: usize,
        mut child: Pin<&mut Child<F>>,
        before: Before,
        polled: Poll<Try<F::Output>>,
        is_decisive: impl Judge<F::Output>,
    ) {
        let Poll::Ready(result) = polled else {
            let branch = child.suspended().expect("it has just suspended");
            return self.record_suspension(slot, before, branch.is_held(), branch.was_preempted());
        };
        if before.was_suspended {
            let mut counts = self.tally().counts.lock();
            counts.suspended -= 1;
            counts.held -= usize::from(before.was_held);
        }
        let output = match result {
            Ok(output) if is_decisive(&output) => {
                self.tally().fail(Ok(slot));
                Some(output)
            }
            Ok(output) => Some(output),
            Err(exception) if exception.is_plain_cancellation() => {
                self.tally().counts.lock().was_cut_short = true;
                None
            }
            Err(panic) => {
                self.tally().fail(Err(panic));
                None
            }
        };
        child.set(Child::Ended { output });
    }

    fn record_suspension(&self, slot: usize, before: Before, is_held: bool, was_preempted: bool) {
        let tally = self.tally();
        if !before.was_suspended || before.was_held != is_held || was_preempted {
            let mut counts = tally.counts.lock();
            counts.suspended += usize::from(!before.was_suspended);
            counts.held = counts.held + usize::from(is_held) - usize::from(before.was_held);
            if was_preempted {
                counts.turns.note_preempted(slot);
            }
        }
        // Tokio would turn the other children away too.
        if was_preempted || !preempt::has_tokio_budget() {
            tally.set_paused(true);
        }
    }

    #[cold]
    pub(super) fn put_back(&self, turn: Turn) {
        self.tally().counts.lock().turns.put_back(turn);
    }
}

impl WakerSource for Round<'_> {
    fn wakers(&self) -> &SlotWakers {
        &self.tally().wakers
    }
}

impl Siblings for Round<'_> {
    fn has_one_failed(&self) -> bool {
        self.tally.get().is_some_and(|tally| tally.has_failed())
    }

    fn is_one_woken(&self) -> bool {
        self.tally.get().is_some_and(|tally| tally.wakers.is_any_due())
    }
}
