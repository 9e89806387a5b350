//! The order in which a collect polls its children.
//!
//! A forced yield must not decide a race. So the collect yields along with its child, and resumes
//! that child before any other. Only a child that stays busy is overtaken: first by siblings that
//! have been woken, and much later by those that have not started.

use std::collections::VecDeque;

/// After this many forced yields in a row, children start although an earlier one is still busy.
const YIELDS_BEFORE_OVERTAKING: u8 = 32;

/// Why a child has answered `Pending` although it could go on.
#[derive(Clone, Copy)]
pub(super) enum Pause {
    Preempted,
    /// Tokio would turn the other children away too.
    OutOfBudget,
}

#[derive(Default)]
pub(super) struct Turns {
    /// The slots that have been woken, or need a poll for another reason.
    pub(super) due: VecDeque<usize>,
    /// The first slot that has yet to be visited in order.
    unvisited: usize,
    /// The slot that goes first in the next poll.
    preempted: Option<usize>,
    /// The slot that went first in this one.
    resumed: Option<usize>,
    yields_in_a_row: u8,
}

impl Turns {
    #[inline]
    pub(super) fn begin_poll(&mut self) {
        self.resumed = self.preempted.take();
        if let Some(slot) = self.resumed {
            self.due.push_front(slot);
        }
    }

    /// The next of `count` slots to poll.
    #[inline]
    pub(super) fn next(&mut self, count: usize) -> Option<usize> {
        let has_unvisited = self.unvisited < count;
        if !has_unvisited || self.yields_in_a_row < YIELDS_BEFORE_OVERTAKING {
            if let Some(slot) = self.due.pop_front() {
                return Some(slot);
            }
            self.yields_in_a_row = 0;
        }
        self.unvisited += usize::from(has_unvisited);
        has_unvisited.then(|| self.unvisited - 1)
    }

    /// Has every slot polled once more.
    pub(super) fn visit_all(&mut self) {
        self.due.clear();
        (self.unvisited, self.preempted, self.yields_in_a_row) = (0, None, 0);
    }

    /// Notes why the child in `slot` has paused. The collect must then yield.
    pub(super) fn pause(&mut self, slot: usize, reason: Pause) {
        if let Pause::Preempted = reason {
            self.preempted = (self.resumed != Some(slot)).then_some(slot);
            self.yields_in_a_row = self.yields_in_a_row.saturating_add(1);
        }
    }
}
