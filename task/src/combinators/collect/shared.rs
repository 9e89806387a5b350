//! What a collect keeps once a child has done anything but end at once with a value.

use std::ops::{Add, Sub};
use std::ptr;

use super::turns::{Turn, Turns};
use super::wakers::SlotWakers;
use crate::failure::{FirstFailure, Try};
use crate::runtime::job::{ActiveJob, Branch, Hold, NodeRef};
use crate::sync::Mutex;
use crate::sync::global::atomic::AtomicBool;
use crate::sync::global::atomic::Ordering::Relaxed;

/// Shared by the threads of a fork. The flags only cut work short: the counts decide.
pub(super) struct Shared {
    /// Only the owner of the collect uses these.
    pub(super) turns: Turns,
    pub(super) wakers: SlotWakers,
    pub(super) counts: Mutex<Counts>,
    has_failed: AtomicBool,
    /// A child has answered `Pending` although it could go on, so the collect must yield too.
    is_paused: AtomicBool,
}

pub(super) struct Counts {
    /// The turns that the present round has left, and the slots that it has seen made to yield.
    pub(super) untaken: Vec<Turn>,
    pub(super) preempted: Vec<usize>,
    /// How many children have been polled and have not ended.
    pub(super) suspended: usize,
    /// How many of those hold the collect.
    pub(super) held: usize,
    /// Whether a cancellation has dropped a child.
    pub(super) was_cut_short: bool,
    /// A panic, or the slot whose output ends the collect.
    pub(super) first_failure: FirstFailure<usize>,
    /// Whether the suspended children have been made due because of that failure.
    pub(super) is_stopping: bool,
    pub(super) last_poll: LastPoll,
    pub(super) hold: Hold,
}

/// What one thread has yet to add to the [`Counts`]. That spares a lock for each child.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Changes {
    suspended: isize,
    held: isize,
}

/// Where a suspended collect was polled.
#[derive(Default)]
pub(super) struct LastPoll {
    /// The node of the job that polled it, if that had one. Any child's node is beneath it.
    outer: Option<NodeRef>,
    had_outer: bool,
    pub(super) was_winding_down: bool,
}

impl Shared {
    #[cold]
    pub(super) fn new(slots: usize) -> Box<Self> {
        let counts = Counts {
            untaken: Vec::new(),
            preempted: Vec::new(),
            suspended: 0,
            held: 0,
            was_cut_short: false,
            first_failure: FirstFailure::new(),
            is_stopping: false,
            last_poll: LastPoll::default(),
            hold: Hold::default(),
        };
        let (has_failed, is_paused) = Default::default();
        Box::new(Self {
            turns: Turns::default(),
            wakers: SlotWakers::new(slots),
            counts: Mutex::new(counts),
            has_failed,
            is_paused,
        })
    }

    /// Has the turns take in what a round has left for them.
    #[inline]
    pub(super) fn end_round(&mut self) {
        let counts = self.counts.get_mut();
        if !(counts.untaken.is_empty() && counts.preempted.is_empty()) {
            counts.untaken.drain(..).for_each(|turn| self.turns.put_back(turn));
            counts.preempted.drain(..).for_each(|slot| self.turns.note_preempted(slot));
        }
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    pub(super) fn fail(&self, first_failure: Try<usize>) {
        let overtaken = self.counts.lock().first_failure.offer(first_failure);
        self.has_failed.store(true, Relaxed);
        drop(overtaken);
    }

    #[inline]
    pub(super) fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    #[inline]
    pub(super) fn set_paused(&self, is_paused: bool) {
        self.is_paused.store(is_paused, Relaxed);
    }
}

impl Counts {
    #[inline]
    pub(super) fn apply(&mut self, changes: Changes) {
        self.suspended = self.suspended.wrapping_add_signed(changes.suspended);
        self.held = self.held.wrapping_add_signed(changes.held);
    }
}

impl Changes {
    /// For children that do not hold the collect.
    #[inline(always)]
    pub(super) fn suspended(count: isize) -> Self {
        Self { suspended: count, held: 0 }
    }

    /// What a suspended child counts for.
    #[inline]
    pub(super) fn of<F: Future>(branch: &Branch<F>) -> Self {
        Self { suspended: 1, held: branch.is_held().into() }
    }
}

impl Add for Changes {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { suspended: self.suspended + other.suspended, held: self.held + other.held }
    }
}

impl Sub for Changes {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { suspended: self.suspended - other.suspended, held: self.held - other.held }
    }
}

impl LastPoll {
    pub(super) fn new(outer: Option<&ActiveJob<'_>>) -> Self {
        Self {
            outer: outer.filter(|job| job.existing_node().is_some()).map(|job| job.node().share()),
            had_outer: outer.is_some(),
            was_winding_down: outer.is_some_and(ActiveJob::is_winding_down),
        }
    }

    /// As far as the nodes beneath the collect can tell.
    pub(super) fn was_in(&self, outer: Option<&ActiveJob<'_>>) -> bool {
        let node = outer.and_then(ActiveJob::existing_node).map(ptr::from_ref);
        self.had_outer == outer.is_some() && self.outer.as_deref().map(ptr::from_ref) == node
    }
}
