//! Polls children, on any thread, and notes in the shared state what comes of that.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::{iter, mem};

use super::child::Child;
use super::shared::{Changes, Shared};
use super::turns::Turn;
use super::wakers::{LazyWaker, SlotWakers, WakerSource};
use crate::failure::{Exception, Try, catch};
use crate::frame;
use crate::runtime::job::{Above, ActiveJob, Branch, NodeSlot, Siblings, Trigger};
use crate::runtime::preempt;
use crate::sync::OnceLock;

/// Says whether a child's output ends the collect.
pub(super) trait IsDecisive<T>: Fn(&T) -> bool + Copy + Sync {}

impl<T, J: Fn(&T) -> bool + Copy + Sync> IsDecisive<T> for J {}

/// Children, each with its slot.
pub(super) trait Slots<'a, F: Future + 'a>:
    Iterator<Item = (usize, Pin<&'a mut Child<F>>)>
{
}

impl<'a, F: Future + 'a, I: Iterator<Item = (usize, Pin<&'a mut Child<F>>)>> Slots<'a, F> for I {}

/// A child that has done more than merely end or suspend, with its slot and the result of its poll.
type Unusual<'a, F> = (usize, Pin<&'a mut Child<F>>, Poll<Try<<F as Future>::Output>>);

pub(super) struct Round<'a> {
    pub(super) outer: Option<&'a ActiveJob<'a>>,
    pub(super) shared: &'a OnceLock<Box<Shared>>,
    pub(super) slots: usize,
}

impl Round<'_> {
    #[inline]
    pub(super) fn shared(&self) -> &Shared {
        self.shared.get_or_init(|| Shared::new(self.slots))
    }

    /// Starts `children` in order, until the collect must yield, has failed or is held back.
    ///
    /// It must have one caller for each type of `children`, or its `catch` would not be inlined.
    #[inline(always)]
    pub(super) fn start<'a, F: Future + 'a>(
        &self,
        above: Option<Above<'_>>,
        children: &mut impl Slots<'a, F>,
        is_decisive: impl IsDecisive<F::Output>,
    ) {
        let mut suspended = 0;
        while has_more(children) {
            if self.is_plain(above) {
                let lazy = LazyWaker::new(self);
                let slots = children.inspect(|&(slot, _)| lazy.set_slot(slot));
                suspended += lazy.with(
                    #[inline(always)]
                    |waker| self.poll_plain(above, slots, waker, is_decisive),
                );
            } else if self.must_not_start() {
                break;
            } else if let Some((slot, child)) = children.next() {
                self.apply(self.poll(slot, child, is_decisive));
            }
        }
        self.apply(Changes::suspended(suspended));
    }

    /// Polls `child` if it is suspended.
    #[inline(always)]
    pub(super) fn resume<F: Future>(
        &self,
        above: Option<Above<'_>>,
        slot: usize,
        child: Pin<&mut Child<F>>,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Changes {
        let wakers = &self.shared().wakers;
        wakers.count_poll();
        match child.suspended() {
            Some(branch) if branch.is_plain() && self.is_plain(above) => {
                let (before, child) = (Changes::suspended(1), iter::once((slot, child)));
                let suspended = self.poll_plain(above, child, &wakers.lend(slot), is_decisive);
                Changes::suspended(suspended) - before
            }
            Some(_) => self.poll(slot, child, is_decisive),
            None => Changes::default(),
        }
    }

    /// Whether a child can be polled with no thought of yields or cancellation.
    #[inline(always)]
    fn is_plain(&self, above: Option<Above<'_>>) -> bool {
        !(frame::is_interrupted() || above.is_some_and(Above::may_be_stopping) || self.is_halted())
    }

    /// Polls `children` for as long as each merely ends or suspends, so that one job and one `catch`
    /// serve for them all. Returns how many have merely suspended. A child that does more is entered
    /// in the shared counts instead.
    #[inline(always)]
    fn poll_plain<'a, F: Future + 'a>(
        &self,
        above: Option<Above<'_>>,
        mut children: impl Slots<'a, F>,
        waker: &Waker,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> isize {
        let (node, mut suspended) = (NodeSlot::new(), 0);
        let unusual = ActiveJob::enter_branch(
            above,
            self.trigger(false),
            &node,
            waker,
            #[inline(always)]
            |job| {
                let (cx, mut current) = (&mut Context::from_waker(waker), None);
                let are_all_plain = catch(
                    #[inline(always)]
                    || {
                        while let Some(next) = children.next() {
                            let (_, child) = current.insert(next);
                            let has_ended = child.as_mut().poll_body(cx).is_ready();
                            if !job.is_unmarked() || child.output().is_some_and(is_decisive) {
                                return false;
                            } else if !has_ended {
                                if !self.is_plain(above) || !preempt::has_tokio_budget() {
                                    return false;
                                }
                                child.as_mut().branch().into_iter().for_each(Branch::suspend);
                                suspended += 1;
                            } else if !has_more(&children) || !self.is_plain(above) {
                                break;
                            }
                        }
                        true
                    },
                );
                let panic = match are_all_plain {
                    Ok(true) => return None,
                    Ok(false) => None,
                    Err(panic) => Some(panic),
                };
                let (slot, mut child) = current.expect("only a child's code can panic");
                let polled = after_body(child.as_mut(), job, panic);
                Some((slot, child, polled))
            },
        );
        match unusual {
            Some(unusual) => self.take_over(unusual, node, is_decisive),
            // The job is unmarked, so the slot is empty. Its destructor would be a call.
            None => mem::forget(node),
        }
        suspended
    }

    #[inline(always)]
    fn trigger(&self, must_stop: bool) -> Trigger<'_> {
        Trigger::Sibling { must_stop, siblings: self }
    }

    /// Whether the collect must yield or has failed.
    #[inline(always)]
    pub(super) fn is_halted(&self) -> bool {
        self.shared.get().is_some_and(|shared| shared.is_paused() || shared.has_failed())
    }

    #[cold]
    #[inline(never)]
    fn must_not_start(&self) -> bool {
        self.is_halted() || self.is_held_back()
    }

    /// Whether a cancellation of the outer job keeps children from starting. That gives the job a
    /// node, by which the collect will know if it is moved to another.
    #[inline]
    pub(super) fn is_held_back(&self) -> bool {
        matches!(self.outer, Some(job) if job.is_stopping() && job.node().is_cancelled())
    }

    /// Gives a child the node of the job that it has shared, and notes how its poll has ended.
    #[cold]
    #[inline(never)]
    fn take_over<F: Future>(
        &self,
        (slot, mut child, polled): Unusual<'_, F>,
        node: NodeSlot,
        is_decisive: impl IsDecisive<F::Output>,
    ) {
        let branch = child.as_mut().branch().expect("it has just been polled");
        self.with_waker(slot, |waker| branch.take_over(node, polled.is_ready(), waker));
        self.apply(self.record(slot, child, polled, is_decisive));
    }

    /// Polls a child in a job of its own. If the collect has failed, that drops an unstarted one.
    #[inline(never)]
    pub(super) fn poll<F: Future>(
        &self,
        slot: usize,
        mut child: Pin<&mut Child<F>>,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Changes {
        let before = child.suspended().map_or(Changes::default(), Changes::of);
        let Some(branch) = child.as_mut().branch() else { return before };
        let trigger = self.trigger(self.has_one_failed());
        let polled = self.with_waker(slot, |waker| branch.poll(self.outer, trigger, waker));
        self.record(slot, child, polled, is_decisive) - before
    }

    #[inline(always)]
    fn with_waker<R>(&self, slot: usize, borrower: impl FnOnce(&Waker) -> R) -> R {
        let (made, lazy) =
            (self.shared.get().map(|shared| shared.wakers.lend(slot)), LazyWaker::new(self));
        lazy.set_slot(slot);
        lazy.with(|lazy| borrower(made.as_deref().unwrap_or(lazy)))
    }

    /// Notes how a child's poll has ended, and gives what the child now adds to the counts.
    #[inline(always)]
    fn record<F: Future>(
        &self,
        slot: usize,
        mut child: Pin<&mut Child<F>>,
        polled: Poll<Try<F::Output>>,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Changes {
        let output = match polled {
            Poll::Ready(Ok(output)) => {
                if is_decisive(&output) {
                    self.shared().fail(Ok(slot));
                }
                Some(output)
            }
            Poll::Ready(Err(exception)) => {
                self.record_exception(exception);
                None
            }
            Poll::Pending => {
                let branch = child.suspended().expect("it has just suspended");
                // With no budget, tokio would turn the other children away too.
                if branch.was_preempted() || !preempt::has_tokio_budget() {
                    self.pause(branch.was_preempted().then_some(slot));
                }
                return Changes::of(branch);
            }
        };
        child.set(Child::Ended(output));
        Changes::default()
    }

    #[cold]
    fn record_exception(&self, exception: Exception) {
        if exception.is_plain_cancellation() {
            self.shared().counts.lock().was_cut_short = true;
        } else {
            self.shared().fail(Err(exception));
        }
    }

    #[cold]
    fn pause(&self, preempted: Option<usize>) {
        if let Some(slot) = preempted {
            self.shared().counts.lock().preempted.push(slot);
        }
        self.shared().set_paused(true);
    }

    #[inline(always)]
    pub(super) fn apply(&self, changes: Changes) {
        if changes != Changes::default() {
            self.apply_under_lock(changes);
        }
    }

    #[cold]
    #[inline(never)]
    fn apply_under_lock(&self, changes: Changes) {
        self.shared().counts.lock().apply(changes);
    }

    #[cold]
    pub(super) fn put_back(&self, turn: Turn) {
        self.shared().counts.lock().untaken.push(turn);
    }
}

#[inline(always)]
fn has_more(children: &impl Iterator) -> bool {
    children.size_hint().1 != Some(0)
}

/// The rest of the poll of a child whose [body](Child::poll_body) has been polled in `job`.
#[cold]
#[inline(never)]
fn after_body<F: Future>(
    mut child: Pin<&mut Child<F>>,
    job: &ActiveJob<'_>,
    mut panic: Option<Exception>,
) -> Poll<Try<F::Output>> {
    if let Some(output) = child.as_mut().take_output() {
        child.set(Child::running(Branch::with_output(output)));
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
        &self.shared().wakers
    }
}

impl Siblings for Round<'_> {
    #[inline]
    fn has_one_failed(&self) -> bool {
        self.shared.get().is_some_and(|shared| shared.has_failed())
    }

    fn is_one_woken(&self) -> bool {
        self.shared.get().is_some_and(|shared| shared.wakers.is_any_due())
    }
}
