//! The one loop behind every collect and fork.

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{Poll, Waker};

use super::child::{Child, Children};
use super::mode::Mode;
use super::round::{Judge, Round, copy};
use super::row::{at, each};
use super::tally::{Counts, LastPoll, Tally};
use crate::failure::{catch, contain};
use crate::runtime::current;
use crate::runtime::job::ActiveJob;
use crate::runtime::park::park;
use crate::{frame, steal};

/// Gives a slot whose child has an output a new child, and returns whether it had one to give.
pub(super) type Refill<'a, F> = &'a mut dyn FnMut(usize, Pin<&mut Child<F>>) -> bool;

/// How a collect has ended.
pub(super) enum Ending<T> {
    /// Every child has its output.
    All,
    /// The output of the child in this slot was decisive. The others have been dropped.
    Decided(usize, T),
}

/// The state of a collect, apart from its children. Each poll must be given the same ones.
#[derive(Default)]
pub(super) struct Gather {
    /// Absent until the first poll, and after it if every child has ended with a value.
    tally: ManuallyDrop<OnceLock<Box<Tally>>>,
}

/// Few have a tally, so only the check for one is inlined.
impl Drop for Gather {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        fn drop_tally(gather: &mut Gather) {
            gather.tally.take();
        }

        if self.tally.get().is_some() {
            drop_tally(self);
        }
    }
}

impl Gather {
    /// Its caller should not be inlined, so that it stays the [only one](copy) for its types.
    ///
    /// # Panics
    ///
    /// With the first panic of a child, once the others have ended.
    #[inline(always)]
    pub(super) fn poll<M: Mode<F>, F: Future>(
        &mut self,
        mut children: Children<'_, F>,
        waker: &Waker,
        judge: impl Judge<F::Output>,
    ) -> Poll<Ending<F::Output>> {
        let is_first = self.tally.get().is_none();
        if is_first {
            current::with_job(
                #[inline(always)]
                |outer| {
                    let round = Round { outer, tally: &self.tally, slots: children.len() };
                    M::start::<{ copy::FIRST_POLL }>(&round, children.as_mut(), 0, judge);
                },
            );
            if self.tally.get().is_none() {
                return Poll::Ready(Ending::All);
            }
        }
        self.poll_with_tally::<M, F>(children, waker, judge, is_first, None)
    }

    /// [`Self::poll`] for slots that are used again.
    pub(super) fn poll_refilling<M: Mode<F>, F: Future>(
        &mut self,
        children: Children<'_, F>,
        waker: &Waker,
        judge: impl Judge<F::Output>,
        refill: Refill<'_, F>,
    ) -> Poll<Ending<F::Output>> {
        let is_first = self.tally.get().is_none();
        if is_first {
            let mut tally = Tally::new(children.len());
            tally.counts.get_mut().turns.add(0..children.len());
            *self.tally = tally.into();
        }
        self.poll_with_tally::<M, F>(children, waker, judge, is_first, Some(refill))
    }

    #[inline(never)]
    fn poll_with_tally<M: Mode<F>, F: Future>(
        &mut self,
        mut children: Children<'_, F>,
        waker: &Waker,
        judge: impl Judge<F::Output>,
        is_first: bool,
        mut refill: Option<Refill<'_, F>>,
    ) -> Poll<Ending<F::Output>> {
        current::with_job(|outer| {
            let slots = children.len();
            if !is_first {
                begin_poll(self.tally(), &children, outer);
            }
            let mut is_held_back = false;
            loop {
                let counts = self.tally().counts.get_mut();
                let has_failed = counts.verdict.has_failed();
                if has_failed && !counts.is_stopping {
                    counts.is_stopping = true;
                    counts.turns.resume_all(suspended_slots(&children));
                }
                let wants_to_start = !has_failed && counts.turns.has_unstarted();
                if self.tally().is_paused() {
                    steal::end_recall();
                    break;
                }
                is_held_back = wants_to_start && self.round(outer, slots).is_held_back();
                let Some(turn) = self.tally().counts.get_mut().turns.next(!is_held_back) else {
                    break;
                };
                let polled = turn.slots();
                let round = self.round(outer, slots);
                let changes = M::take_turns(&round, children.as_mut(), turn, !is_held_back, judge);
                self.tally().counts.get_mut().apply(changes);
                if let Some(refill) = &mut refill {
                    polled.for_each(|slot| {
                        refill_slot(self.tally(), slot, at(children.as_mut(), slot), refill)
                    });
                }
            }
            self.end_poll(children, outer, waker, is_held_back)
        })
    }

    fn end_poll<F: Future>(
        &mut self,
        children: Children<'_, F>,
        outer: Option<&ActiveJob<'_>>,
        waker: &Waker,
        is_held_back: bool,
    ) -> Poll<Ending<F::Output>> {
        let tally = self.tally();
        let counts = tally.counts.get_mut();
        counts.hold.renew(outer.filter(|_| counts.held > 0), waker);
        if counts.suspended == 0 && !counts.turns.has_unstarted() {
            return finish(counts, children, waker);
        }
        counts.last_poll = LastPoll::new(outer);
        if tally.is_paused() {
            waker.wake_by_ref();
        } else {
            tally.wakers.suspend(waker);
        }
        if is_held_back { park(waker) } else { Poll::Pending }
    }

    #[inline]
    fn tally(&mut self) -> &mut Tally {
        self.tally.get_mut().expect("the caller has checked")
    }

    #[inline]
    fn round<'a>(&'a self, outer: Option<&'a ActiveJob<'a>>, slots: usize) -> Round<'a> {
        Round { outer, tally: &self.tally, slots }
    }
}

fn suspended_slots<F: Future>(children: &[Child<F>]) -> impl Iterator<Item = usize> {
    (0..children.len()).filter(|&slot| children[slot].suspended().is_some())
}

/// Finds the slots that need a poll, whether they have been woken or not.
fn begin_poll<F: Future>(tally: &mut Tally, children: &[Child<F>], outer: Option<&ActiveJob<'_>>) {
    tally.set_paused(false);
    let Counts { turns, last_poll, .. } = tally.counts.get_mut();
    tally.wakers.take_woken(&mut turns.due);
    let suspended = suspended_slots(children);
    if outer.is_some_and(ActiveJob::is_winding_down) && !last_poll.was_winding_down {
        turns.due = suspended.collect();
    } else if !last_poll.was_in(outer) {
        let has_node =
            |&slot: &usize| children[slot].suspended().is_some_and(|child| child.has_node());
        turns.due.extend(suspended.filter(has_node));
    } else if frame::is_recording() {
        turns.due.extend(suspended.take(1));
    }
    turns.begin_poll();
}

fn refill_slot<F: Future>(
    tally: &mut Tally,
    slot: usize,
    child: Pin<&mut Child<F>>,
    refill: Refill<'_, F>,
) {
    let has_output = matches!(*child, Child::Ended { output: Some(_) });
    if has_output && !tally.has_failed() && !tally.counts.get_mut().was_cut_short {
        match catch(|| refill(slot, child)) {
            Ok(true) => tally.counts.get_mut().turns.add(slot..slot + 1),
            Ok(false) => {}
            Err(panic) => tally.fail(Err(panic)),
        }
    }
}

/// Every child has ended.
fn finish<F: Future>(
    counts: &mut Counts,
    mut children: Children<'_, F>,
    waker: &Waker,
) -> Poll<Ending<F::Output>> {
    let verdict = counts.verdict.take();
    if verdict.is_none() && !counts.was_cut_short {
        return Poll::Ready(Ending::All);
    }
    let decided = |slot| Ending::Decided(slot, at(children.as_mut(), slot).expect_output());
    let ending = verdict.map(|verdict| verdict.map(decided));
    each(children).for_each(|child| contain(|| drop(child.take_output())));
    match ending {
        Some(ending) => Poll::Ready(ending.unwrap_or_else(|panic| panic.rethrow())),
        None => park(waker),
    }
}
