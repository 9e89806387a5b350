//! The one loop behind every collect and fork.

use std::iter;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::task::{Poll, Waker};

use super::child::{Child, Children};
use super::mode::Mode;
use super::pinned::{at, each};
use super::round::{IsDecisive, Round};
use super::shared::{Counts, LastPoll, Shared};
use crate::failure::{catch, contain};
use crate::runtime::current;
use crate::runtime::job::ActiveJob;
use crate::runtime::park::park;
use crate::sync::OnceLock;
use crate::{frame, steal};

/// Gives a slot whose child has an output a new child, and returns whether it had one to give.
pub(super) type Refill<'a, F> = &'a mut dyn FnMut(usize, Pin<&mut Child<F>>) -> bool;

/// The output that has ended a collect, and its slot. The other outputs have been dropped.
pub(super) type Decisive<F> = (usize, <F as Future>::Output);

/// Ready when every child has its output, or one output is decisive.
pub(super) type Polled<F> = Poll<Result<(), Decisive<F>>>;

/// The state of a collect, apart from its children. Each poll must be given the same ones.
#[derive(Default)]
pub(super) struct Collector {
    /// Absent until the first poll, and after it if every child has ended with a value.
    shared: ManuallyDrop<OnceLock<Box<Shared>>>,
}

/// Few have shared state, so only the check for it is inlined.
impl Drop for Collector {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        fn drop_shared(collector: &mut Collector) {
            collector.shared.take();
        }

        if self.shared.get().is_some() {
            drop_shared(self);
        }
    }
}

impl Collector {
    /// # Panics
    ///
    /// With the first panic of a child, once the others have ended.
    #[inline(always)]
    pub(super) fn poll<M: Mode<F>, F: Future>(
        &mut self,
        mut children: Children<'_, F>,
        waker: &Waker,
        is_decisive: impl IsDecisive<F::Output>,
    ) -> Polled<F> {
        let is_first = self.shared.get().is_none();
        if is_first {
            current::with_job(
                #[inline(always)]
                |outer| {
                    let round = Round { outer, shared: &self.shared, slots: children.len() };
                    M::start(&round, children.as_mut(), 0, is_decisive);
                },
            );
            if self.shared.get().is_none() {
                return Poll::Ready(Ok(()));
            }
        }
        self.poll_with_shared::<M, F>(children, waker, is_decisive, is_first, None)
    }

    /// [`Self::poll`] for slots that are used again.
    pub(super) fn poll_refilling<M: Mode<F>, F: Future>(
        &mut self,
        children: Children<'_, F>,
        waker: &Waker,
        is_decisive: impl IsDecisive<F::Output>,
        refill: Refill<'_, F>,
    ) -> Polled<F> {
        let is_first = self.shared.get().is_none();
        if is_first {
            let mut shared = Shared::new(children.len());
            shared.turns.add(0..children.len());
            _ = self.shared.set(shared);
        }
        self.poll_with_shared::<M, F>(children, waker, is_decisive, is_first, Some(refill))
    }

    #[inline(never)]
    fn poll_with_shared<M: Mode<F>, F: Future>(
        &mut self,
        mut children: Children<'_, F>,
        waker: &Waker,
        is_decisive: impl IsDecisive<F::Output>,
        is_first: bool,
        mut refill: Option<Refill<'_, F>>,
    ) -> Polled<F> {
        current::with_job(|outer| {
            let slots = children.len();
            if !is_first {
                begin_poll(self.shared(), &children, outer);
            }
            let mut is_held_back = false;
            loop {
                let shared = self.shared();
                shared.end_round();
                let counts = shared.counts.get_mut();
                let has_failed = counts.first_failure.has_failed();
                if has_failed && !counts.is_stopping {
                    counts.is_stopping = true;
                    shared.turns.resume_all(suspended_slots(&children));
                }
                let wants_to_start = !has_failed && shared.turns.has_unstarted();
                if shared.is_paused() {
                    steal::end_recall();
                    break;
                }
                is_held_back = wants_to_start && self.round(outer, slots).is_held_back();
                let Some(turn) = self.shared().turns.next(!is_held_back) else { break };

                // The round borrows all else that is in the shared state, for other threads too.
                let mut turns = mem::take(&mut self.shared().turns);
                let (polled, round) = (turn.slots(), self.round(outer, slots));
                // A slot is refilled as soon as its turn is over.
                let later =
                    iter::from_fn(|| refill.is_none().then(|| turns.next(!is_held_back))?);
                let changes = M::take_turns(&round, children.as_mut(), turn, later, is_decisive);
                let shared = self.shared();
                shared.turns = turns;
                shared.counts.get_mut().apply(changes);
                if let Some(refill) = &mut refill {
                    polled.for_each(|slot| {
                        refill_slot(shared, slot, at(children.as_mut(), slot), refill)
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
    ) -> Polled<F> {
        let shared = self.shared();
        let counts = shared.counts.get_mut();
        counts.hold.renew(outer.filter(|_| counts.held > 0), waker);
        if counts.suspended == 0 && !shared.turns.has_unstarted() {
            return finish(counts, children, waker);
        }
        counts.last_poll = LastPoll::new(outer);
        if shared.is_paused() {
            waker.wake_by_ref();
        } else {
            shared.wakers.suspend(waker);
        }
        if is_held_back { park(waker) } else { Poll::Pending }
    }

    #[inline]
    fn shared(&mut self) -> &mut Shared {
        self.shared.get_mut().expect("the caller has checked")
    }

    #[inline]
    fn round<'a>(&'a self, outer: Option<&'a ActiveJob<'a>>, slots: usize) -> Round<'a> {
        Round { outer, shared: &self.shared, slots }
    }
}

fn suspended_slots<F: Future>(children: &[Child<F>]) -> impl Iterator<Item = usize> {
    (0..children.len()).filter(|&slot| children[slot].suspended().is_some())
}

/// Finds the slots that need a poll, whether they have been woken or not.
fn begin_poll<F: Future>(
    shared: &mut Shared,
    children: &[Child<F>],
    outer: Option<&ActiveJob<'_>>,
) {
    shared.set_paused(false);
    let (turns, last_poll) = (&mut shared.turns, &shared.counts.get_mut().last_poll);
    shared.wakers.take_woken(&mut turns.due);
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
    shared: &mut Shared,
    slot: usize,
    child: Pin<&mut Child<F>>,
    refill: Refill<'_, F>,
) {
    if child.output().is_some() && !shared.has_failed() && !shared.counts.get_mut().was_cut_short {
        match catch(|| refill(slot, child)) {
            Ok(true) => shared.turns.add(slot..slot + 1),
            Ok(false) => {}
            Err(panic) => shared.fail(Err(panic)),
        }
    }
}

/// Every child has ended.
fn finish<F: Future>(
    counts: &mut Counts,
    mut children: Children<'_, F>,
    waker: &Waker,
) -> Polled<F> {
    let first_failure = counts.first_failure.take();
    if first_failure.is_none() && !counts.was_cut_short {
        return Poll::Ready(Ok(()));
    }
    let decided = |slot| Err((slot, at(children.as_mut(), slot).expect_output()));
    let ending = first_failure.map(|first_failure| first_failure.map(decided));
    each(children).for_each(|child| contain(|| drop(child.take_output())));
    match ending {
        Some(ending) => Poll::Ready(ending.unwrap_or_else(|panic| panic.rethrow())),
        None => park(waker),
    }
}
