//! The order in which a collect polls its children.
//!
//! A forced yield must not decide a race. So the collect yields along with its child, and resumes
//! that child before any other. Only a child that stays busy is overtaken: first by siblings that
//! have been woken, and much later by those that have not started.

use std::collections::VecDeque;
use std::ops::Range;

/// After this many forced yields in a row, children start although an earlier one is still busy.
const YIELDS_BEFORE_OVERTAKING: u8 = 32;

#[derive(Clone)]
pub(super) enum Turn {
    Start(Range<usize>),
    /// For a child that has suspended. Any other in that slot is passed over.
    Resume(usize),
}

#[derive(Default)]
pub(super) struct Turns {
    /// The slots that have been woken, or need a poll for another reason.
    pub(super) due: VecDeque<usize>,
    unstarted: VecDeque<Range<usize>>,
    /// The slot that goes first in the next poll.
    preempted: Option<usize>,
    /// The slot that went first in this one.
    resumed: Option<usize>,
    yields_in_a_row: u8,
}

impl Turn {
    #[inline]
    pub(super) fn slots(&self) -> Range<usize> {
        match *self {
            Self::Start(ref slots) => slots.clone(),
            Self::Resume(slot) => slot..slot + 1,
        }
    }
}

impl Turns {
    #[inline]
    pub(super) fn begin_poll(&mut self) {
        self.resumed = self.preempted.take();
        if let Some(slot) = self.resumed {
            // Its yield has woken it.
            self.due.iter().rposition(|&due| due == slot).map(|place| self.due.remove(place));
            self.due.push_front(slot);
        }
    }

    #[inline]
    pub(super) fn has_unstarted(&self) -> bool {
        !self.unstarted.is_empty()
    }

    #[inline]
    pub(super) fn next(&mut self, may_start: bool) -> Option<Turn> {
        let can_start = may_start && self.has_unstarted();
        if !can_start || self.yields_in_a_row < YIELDS_BEFORE_OVERTAKING {
            if let Some(slot) = self.due.pop_front() {
                return Some(Turn::Resume(slot));
            }
            self.yields_in_a_row = 0;
        }
        can_start.then(|| self.unstarted.pop_front().map(Turn::Start))?
    }

    /// Has new children start after all the others.
    pub(super) fn add(&mut self, slots: Range<usize>) {
        self.unstarted.push_back(slots);
    }

    /// Takes back what is left of a turn.
    pub(super) fn put_back(&mut self, turn: Turn) {
        match turn {
            Turn::Start(slots) => self.unstarted.push_front(slots),
            Turn::Resume(slot) => self.due.push_front(slot),
        }
    }

    /// Has each of `slots` polled once more, in that order.
    pub(super) fn resume_all(&mut self, slots: impl Iterator<Item = usize>) {
        self.due = slots.collect();
        (self.preempted, self.yields_in_a_row) = (None, 0);
    }

    /// Notes that the child in `slot` has been made to yield.
    pub(super) fn note_preempted(&mut self, slot: usize) {
        self.preempted = (self.resumed != Some(slot)).then_some(slot);
        self.yields_in_a_row = self.yields_in_a_row.saturating_add(1);
    }
}
