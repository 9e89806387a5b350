//! A job's state, and every transition of it.

use super::node::Links;
use crate::failure::Try;
use crate::sync::atomic::AtomicU16;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Where a [`Job`](crate::Job) is in its life. It only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobState {
    /// Lazy, and not yet started.
    New,
    /// Queued, running or suspended.
    Active,
    /// Its own work is done, and it waits for its children.
    Completing,
    /// Cancelled, and waiting for its children and clean-up.
    Cancelling,
    /// Ended after a cancellation or a panic.
    Cancelled,
    /// Ended normally.
    Completed,
}

/// How a job's body ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Value,
    Failure,
    Cancelled,
}

impl Outcome {
    #[inline]
    pub(crate) fn of<T>(result: &Try<T>) -> Self {
        match result {
            Ok(_) => Self::Value,
            Err(exception) if exception.is_plain_cancellation() => Self::Cancelled,
            Err(_) => Self::Failure,
        }
    }
}

/// How much a cancellation does to the tasks that it reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// It flags and wakes them, which is all that a waker may do.
    Flag,
    /// It also drops those that have not started.
    Sweep,
}

/// Lazy, and not yet started.
const NEW: u16 = 1 << 0;
/// Its body has gone, and it waits for adopted work before it gives its result.
const WAITING: u16 = 1 << 1;
/// It has no more work of its own, and ends when no child is running.
const CLOSED: u16 = 1 << 2;
const ENDED: u16 = 1 << 3;

const CANCELLED: u16 = 1 << 4;
/// Cancelled with [`Reach::Sweep`].
const SWEPT: u16 = 1 << 5;
/// Its body ended without a value.
const FAILED: u16 = 1 << 6;
/// The body of one of its children did.
const CUT_SHORT: u16 = 1 << 7;
/// It is clean-up, or part of some, which a shutdown lets finish.
const SHIELDED: u16 = 1 << 8;

// These spare a poll the lock.
/// It has, or has had, a child that it must wait for.
const PARENT: u16 = 1 << 9;
const HOST: u16 = 1 << 10;
const HIDDEN_HOLDS: u16 = 1 << 11;

/// Read without the node's lock, and changed only under it, which each `Links` argument shows.
pub(super) struct State(AtomicU16);

impl State {
    pub(super) fn new(is_shielded: bool) -> Self {
        Self(AtomicU16::new(if is_shielded { SHIELDED } else { 0 }))
    }

    #[inline]
    fn has(&self, bits: u16) -> bool {
        self.0.load(Acquire) & bits != 0
    }

    fn change(&self, _: &mut Links, set: u16, clear: u16) {
        self.0.store(self.0.load(Relaxed) & !clear | set, Release);
    }

    pub(super) fn as_seen_by_users(&self) -> JobState {
        let bits = self.0.load(Acquire);
        match (bits & ENDED != 0, bits & (CANCELLED | FAILED) != 0) {
            (true, true) => JobState::Cancelled,
            (true, false) => JobState::Completed,
            (false, true) => JobState::Cancelling,
            _ if bits & NEW != 0 => JobState::New,
            _ if bits & (WAITING | CLOSED) != 0 => JobState::Completing,
            _ => JobState::Active,
        }
    }

    pub(super) fn is_new(&self) -> bool {
        self.has(NEW)
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.has(WAITING)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.has(CLOSED)
    }

    #[inline]
    pub(super) fn has_ended(&self) -> bool {
        self.has(ENDED)
    }

    #[inline]
    pub(super) fn is_cancelled(&self) -> bool {
        self.has(CANCELLED)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has(FAILED)
    }

    pub(super) fn was_cut_short(&self) -> bool {
        self.has(CUT_SHORT)
    }

    pub(super) fn is_shielded(&self) -> bool {
        self.has(SHIELDED)
    }

    /// Exact within a poll of the job, since only its polls give it such children.
    #[inline]
    pub(super) fn is_parent(&self) -> bool {
        self.has(PARENT)
    }

    #[inline]
    pub(super) fn is_host(&self) -> bool {
        self.has(HOST)
    }

    #[inline]
    pub(super) fn has_hidden_holds(&self) -> bool {
        self.has(HIDDEN_HOLDS)
    }

    /// Whether a cancellation with this reach would change anything.
    pub(super) fn can_cancel(&self, reach: Reach) -> bool {
        !self.has(ENDED | if reach == Reach::Sweep { SWEPT } else { CANCELLED })
    }

    pub(super) fn defer(&self, links: &mut Links) {
        self.change(links, NEW, 0);
    }

    /// Returns whether the caller must submit the job's first step.
    #[must_use]
    pub(super) fn start(&self, links: &mut Links) -> bool {
        let is_due = self.has(NEW) && !self.has(CANCELLED);
        self.change(links, 0, if is_due { NEW } else { 0 });
        is_due
    }

    /// Returns whether the caller must go on to the job's task and its children.
    #[must_use]
    pub(super) fn cancel(&self, links: &mut Links, reach: Reach) -> bool {
        let is_first = self.can_cancel(reach);
        if is_first {
            self.change(links, CANCELLED | if reach == Reach::Sweep { SWEPT } else { 0 }, 0);
        }
        is_first
    }

    pub(super) fn begin_waiting(&self, links: &mut Links) {
        self.change(links, WAITING, 0);
    }

    pub(super) fn close(&self, links: &mut Links, outcome: Outcome) {
        self.change(links, CLOSED | if outcome == Outcome::Value { 0 } else { FAILED }, NEW);
    }

    /// Whether the job has nothing left to wait for, but for lazy children.
    pub(super) fn may_end(&self, links: &Links) -> bool {
        self.has(CLOSED) && !self.has(ENDED) && links.running == 0
    }

    pub(super) fn end(&self, links: &mut Links) {
        self.change(links, ENDED, HIDDEN_HOLDS);
    }

    pub(super) fn note_failed_child(&self, links: &mut Links) {
        self.change(links, CUT_SHORT, 0);
    }

    pub(super) fn note_running_child(&self, links: &mut Links) {
        self.change(links, PARENT, 0);
    }

    pub(super) fn note_shielded_parent(&self, links: &mut Links) {
        self.change(links, SHIELDED, 0);
    }

    pub(super) fn note_host(&self, links: &mut Links) {
        self.change(links, HOST, 0);
    }

    pub(super) fn note_hidden_holds(&self, links: &mut Links, has_any: bool) {
        self.change(links, if has_any { HIDDEN_HOLDS } else { 0 }, HIDDEN_HOLDS);
    }
}
