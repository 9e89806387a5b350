//! What a collect keeps once a child has done anything but end at once with a value.

use std::ptr;

use super::turns::Turns;
use super::wakers::SlotWakers;
use crate::failure::{FirstFailure, Try};
use crate::runtime::job::{ActiveJob, Hold, NodeRef};
use crate::sync::Mutex;
use crate::sync::global::atomic::AtomicBool;
use crate::sync::global::atomic::Ordering::Relaxed;

/// Shared by the threads of a fork. The flags only cut work short: the counts decide.
pub(super) struct Tally {
    pub(super) wakers: SlotWakers,
    pub(super) counts: Mutex<Counts>,
    has_failed: AtomicBool,
    /// A child has answered `Pending` although it could go on, so the collect must yield too.
    is_paused: AtomicBool,
}

pub(super) struct Counts {
    pub(super) turns: Turns,
    /// How many children have been polled and have not ended.
    pub(super) suspended: usize,
    /// How many of those hold the collect.
    pub(super) held: usize,
    /// Whether a cancellation has dropped a child.
    pub(super) was_cut_short: bool,
    /// A panic, or the slot whose output ends the collect.
    pub(super) verdict: FirstFailure<usize>,
    /// Whether the suspended children have been made due because of the verdict.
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

impl Tally {
    #[cold]
    pub(super) fn new(slots: usize) -> Box<Self> {
        let counts = Counts {
            turns: Turns::default(),
            suspended: 0,
            held: 0,
            was_cut_short: false,
            verdict: FirstFailure::new(),
            is_stopping: false,
            last_poll: LastPoll::default(),
            hold: Hold::default(),
        };
        let (has_failed, is_paused) = Default::default();
        Box::new(Self {
            wakers: SlotWakers::new(slots),
            counts: Mutex::new(counts),
            has_failed,
            is_paused,
        })
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    pub(super) fn fail(&self, verdict: Try<usize>) {
        let overtaken = self.counts.lock().verdict.offer(verdict);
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
    /// Counts a child that is suspended: in with a `sign` of 1, and out with -1.
    #[inline]
    pub(super) fn count(&mut self, sign: isize, is_held: bool) {
        self.suspended += sign;
        self.held += sign * isize::from(is_held);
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
