//! Polls children, on any thread, and notes in the tally what comes of that.

use std::mem;
use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{Context, Poll};

use super::child::Child;
use super::tally::{Changes, Tally};
use super::turns::Turn;
use super::wakers::{LazyWaker, SlotWakers, WakerSource};
use crate::failure::{Exception, Try, catch};
use crate::frame;
use crate::runtime::job::{ActiveJob, Ancestry, Branch, NodeSlot, Siblings, Trigger};
use crate::runtime::preempt;

/// Tells apart the callers of [`Round::start`]. The optimiser inlines a `catch` only if it has one
/// caller, so each has a copy of its own.
pub(super) mod copy {
    pub(crate) const FIRST_POLL: u8 = 0;
    pub(crate) const TURN: u8 = 1;
    pub(crate) const OFF_POOL: u8 = 2;
    pub(crate) const LOAN: u8 = 3;
    pub(super) const REST: u8 = 4;
}

/// Says whether a child's output ends the collect.
pub(super) trait Judge<T>: Fn(&T) -> bool + Copy + Sync {}

impl<T, J: Fn(&T) -> bool + Copy + Sync> Judge<T> for J {}

/// Children that have not started, each with its slot.
pub(super) trait Slots<'a, F: Future + 'a>:
    Iterator<Item = (usize, Pin<&'a mut Child<F>>)>
{
}

impl<'a, F: Future + 'a, I: Iterator<Item = (usize, Pin<&'a mut Child<F>>)>> Slots<'a, F> for I {}

/// A child that has done more than end at once, with its slot and the result of its poll.
type Unusual<'a, F> = (usize, Pin<&'a mut Child<F>>, Poll<Try<<F as Future>::Output>>);

pub(super) struct Round<'a> {
    pub(super) outer: Option<&'a ActiveJob<'a>>,
    pub(super) tally: &'a OnceLock<Box<Tally>>,
    pub(super) slots: usize,
}

impl Round<'_> {
    #[inline]
    pub(super) fn tally(&self) -> &Tally {
        self.tally.get_or_init(|| Tally::new(self.slots))
    }

    /// Starts `children` in order, until the collect must yield or is held back. Gives the rest.
    ///
    /// `COPY` is one of [`copy`].
    #[inline(always)]
    pub(super) fn start<'a, const COPY: u8, F: Future + 'a, I: Slots<'a, F>>(
        &self,
        ancestry: Ancestry<'_>,
        mut children: I,
        judge: impl Judge<F::Output>,
    ) -> I {
        if self.start_plain::<COPY, F>(ancestry, &mut children, judge) {
            return children;
        }
        self.start_rest(children, judge)
    }

    #[cold]
    #[inline(never)]
    fn start_rest<'a, F: Future + 'a, I: Slots<'a, F>>(
        &self,
        mut children: I,
        judge: impl Judge<F::Output>,
    ) -> I {
        let mut changes = Changes::default();
        while has_more(&children) && !self.is_halted() && !self.is_held_back() {
            let Some((slot, mut child)) = children.next() else { break };
            self.poll(slot, child.as_mut(), &mut changes, judge);
            if has_more(&children) && child.output().is_some() {
                let ancestry = Ancestry::of(self.outer);
                self.start_plain::<{ copy::REST }, F>(ancestry, &mut children, judge);
            }
        }
        self.apply(changes);
        children
    }

    /// Starts children for as long as each ends at once and needs no node, so that one job, one waker
    /// and one `catch` serve for them all. Returns whether none is left.
    #[inline(always)]
    fn start_plain<'a, const COPY: u8, F: Future + 'a>(
        &self,
        ancestry: Ancestry<'_>,
        children: &mut impl Slots<'a, F>,
        judge: impl Judge<F::Output>,
    ) -> bool {
        if !self.is_plain(ancestry) {
            return false;
        }
        let (node, lazy) = (NodeSlot::new(), LazyWaker::new(self));
        let (mut current, mut is_done) = (None, true);
        let unusual = lazy.with(
            #[inline(always)]
            |waker| {
                ActiveJob::enter_shared(
                    ancestry,
                    self.trigger(false),
                    &node,
                    waker,
                    #[inline(always)]
                    |job| {
                        let is_usual = catch(
                            #[inline(always)]
                            || {
                                while let Some((slot, child)) = children.next() {
                                    lazy.set_slot(slot);
                                    let (_, child) = current.insert((slot, child));
                                    if child
                                        .as_mut()
                                        .start(&mut Context::from_waker(waker))
                                        .is_pending()
                                        || node.get().is_some()
                                        || child.output().is_some_and(judge)
                                    {
                                        return false;
                                    }
                                    if !has_more(children) {
                                        break;
                                    } else if !self.is_plain(ancestry) {
                                        is_done = false;
                                        break;
                                    }
                                    job.reset();
                                }
                                true
                            },
                        );
                        if let Ok(true) = is_usual {
                            mem::forget(is_usual);
                            return None;
                        }
                        let (slot, mut child) =
                            current.take().expect("only a child's code can panic");
                        let polled = after_body(child.as_mut(), job, is_usual.err());
                        Some((slot, child, polled))
                    },
                )
            },
        );
        if unusual.is_none() {
            // Both are empty, and their destructors would be calls.
            mem::forget((node, unusual));
            return is_done;
        }
        self.take_over(unusual, node, judge);
        false
    }

    #[inline(always)]
    fn is_plain(&self, ancestry: Ancestry<'_>) -> bool {
        !(frame::is_interrupted() || ancestry.may_be_stopping() || self.is_halted())
    }

    #[inline(always)]
    fn trigger(&self, must_stop: bool) -> Trigger<'_> {
        Trigger::Sibling { must_stop, siblings: self }
    }

    /// Whether the collect must yield or has failed.
    #[inline(always)]
    fn is_halted(&self) -> bool {
        self.tally.get().is_some_and(|tally| tally.is_paused() || tally.has_failed())
    }

    /// Whether a cancellation of the outer job keeps children from starting. That gives the job a
    /// node, by which the collect will know if it is moved to another.
    #[inline]
    pub(super) fn is_held_back(&self) -> bool {
        matches!(self.outer, Some(job) if job.is_stopping() && job.node().is_cancelled())
    }

    /// Gives a child the node of the shared job, and notes how its poll has ended.
    #[cold]
    #[inline(never)]
    fn take_over<F: Future>(
        &self,
        unusual: Option<Unusual<'_, F>>,
        node: NodeSlot,
        is_decisive: impl Judge<F::Output>,
    ) {
        let Some((slot, mut child, polled)) = unusual else { return };
        let branch = child.as_mut().branch().expect("it has just been polled");
        let waker = LazyWaker::new(self);
        waker.set_slot(slot);
        waker.with(|waker| branch.take_over(node, polled.is_ready(), waker));
        let mut changes = Changes::default();
        self.record(slot, child, polled, &mut changes, is_decisive);
        self.apply(changes);
    }

    /// Polls a child in a job of its own. If the collect has failed, that drops an unstarted one.
    pub(super) fn poll<F: Future>(
        &self,
        slot: usize,
        mut child: Pin<&mut Child<F>>,
        changes: &mut Changes,
        is_decisive: impl Judge<F::Output>,
    ) {
        let Some(branch) = child.as_mut().branch() else { return };
        if !branch.is_fresh() {
            changes.count(-1, branch.is_held());
        }
        let (lazy, trigger) = (LazyWaker::new(self), self.trigger(self.has_one_failed()));
        lazy.set_slot(slot);
        let made = self.tally.get().map(|tally| tally.wakers.lend(slot));
        let polled =
            lazy.with(|lazy| branch.poll(self.outer, trigger, made.as_deref().unwrap_or(lazy)));
        self.record(slot, child, polled, changes, is_decisive);
    }

    #[inline(always)]
    fn record<F: Future>(
        &self,
        slot: usize,
        mut child: Pin<&mut Child<F>>,
        polled: Poll<Try<F::Output>>,
        changes: &mut Changes,
        is_decisive: impl Judge<F::Output>,
    ) {
        let output = match polled {
            Poll::Ready(Ok(output)) => {
                if is_decisive(&output) {
                    self.tally().fail(Ok(slot));
                }
                Some(output)
            }
            Poll::Ready(Err(exception)) => {
                self.record_exception(exception);
                None
            }
            Poll::Pending => {
                let branch = child.suspended().expect("it has just suspended");
                changes.count(1, branch.is_held());
                // With no budget, tokio would turn the other children away too.
                if branch.was_preempted() || !preempt::has_tokio_budget() {
                    self.pause(branch.was_preempted().then_some(slot));
                }
                return;
            }
        };
        child.set(Child::Ended { output });
    }

    #[cold]
    fn record_exception(&self, exception: Exception) {
        if exception.is_plain_cancellation() {
            self.tally().counts.lock().was_cut_short = true;
        } else {
            self.tally().fail(Err(exception));
        }
    }

    #[cold]
    fn pause(&self, preempted: Option<usize>) {
        if let Some(slot) = preempted {
            self.tally().counts.lock().turns.note_preempted(slot);
        }
        self.tally().set_paused(true);
    }

    pub(super) fn apply(&self, changes: Changes) {
        if changes != Changes::default() {
            self.tally().counts.lock().apply(changes);
        }
    }

    #[cold]
    pub(super) fn put_back(&self, turn: Turn) {
        self.tally().counts.lock().turns.put_back(turn);
    }
}

#[inline(always)]
fn has_more(children: &impl Iterator) -> bool {
    children.size_hint().1 != Some(0)
}

/// The rest of the poll of a child that has been [started](Child::start) in `job`.
#[cold]
#[inline(never)]
fn after_body<F: Future>(
    mut child: Pin<&mut Child<F>>,
    job: &ActiveJob<'_>,
    mut panic: Option<Exception>,
) -> Poll<Try<F::Output>> {
    if let Some(output) = child.as_mut().take_output() {
        child.set(Child::Running { branch: Branch::with_output(output) });
        // It came from a destructor, so it goes to the failure hook.
        panic = None;
    }
    child
        .branch()
        .expect("a collect or a fork was polled after it had ended")
        .after_body(job, panic)
}

impl WakerSource for Round<'_> {
    fn wakers(&self) -> &SlotWakers {
        &self.tally().wakers
    }
}

impl Siblings for Round<'_> {
    #[inline]
    fn has_one_failed(&self) -> bool {
        self.tally.get().is_some_and(|tally| tally.has_failed())
    }

    fn is_one_woken(&self) -> bool {
        self.tally.get().is_some_and(|tally| tally.wakers.is_any_due())
    }
}
