//! A cell's state word. Each transition decides, and its caller acts.

use crate::runtime::job::Outcome;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// A `Runnable` exists: queued, running, or parked in a lazy job.
pub(super) const ACTIVE: u64 = 1 << 0;
/// Woken since the `Runnable` last began a poll.
const NOTIFIED: u64 = 1 << 1;
/// The `Runnable` has claimed the stage.
const STARTED: u64 = 1 << 2;
/// A canceller or a promise has claimed the stage, which will never be polled.
const SEIZED: u64 = 1 << 3;
const CANCELLED: u64 = 1 << 4;
const DONE: u64 = 1 << 5;
/// With `DONE`: the result is an exception. With `MERE_CANCEL` too, a mere cancellation.
const FAILED: u64 = 1 << 6;
const MERE_CANCEL: u64 = 1 << 7;
pub(super) const HANDLE: u64 = 1 << 8;
/// The waiter slot holds a waker.
const WAITER: u64 = 1 << 9;
/// The cell has a node, which holds a link back.
pub(super) const LINKED: u64 = 1 << 10;
/// A `Job` or a parent can cancel it, so having no waker does not mean that it is lost.
pub(super) const HELD: u64 = 1 << 11;
/// Its executor is stopping, so only a waker is a reason to keep waiting.
pub(super) const DRAINING: u64 = 1 << 12;
/// It is clean-up, and ignores requests to cancel.
pub(super) const MUST_FINISH: u64 = 1 << 13;
/// Dropping the handle cancels it.
pub(super) const PROMISE: u64 = 1 << 14;
/// It was cancelled and has suspended again, and nothing can wake it.
const STRANDED: u64 = 1 << 15;
/// It is a child of a scope.
pub(super) const IN_SCOPE: u64 = 1 << 16;
/// One counted reference. The count fills the remaining bits.
pub(super) const REF: u64 = 1 << 17;

const REFS: u64 = !(REF - 1);
const OWNERS: u64 = ACTIVE | HANDLE | LINKED | REFS;

pub(super) struct State(AtomicU64);

#[derive(Clone, Copy)]
pub(super) struct Snapshot(u64);

/// What is left to do with the cell.
#[must_use]
#[derive(PartialEq, Eq)]
pub(super) enum Then {
    Nothing,
    /// The caller now holds `ACTIVE`.
    Submit,
    Free,
}

#[must_use]
pub(super) enum Cancel {
    Ignored,
    /// The caller has seized the stage, and must finish the cell.
    Seized,
    Flagged(Then),
}

impl Snapshot {
    #[inline]
    pub(super) fn has(self, bits: u64) -> bool {
        self.0 & bits != 0
    }

    #[inline]
    pub(super) fn is_cancelled(self) -> bool {
        self.has(CANCELLED)
    }

    pub(super) fn is_stranded(self) -> bool {
        self.has(STRANDED)
    }

    #[inline]
    pub(super) fn has_started(self) -> bool {
        self.has(STARTED)
    }

    pub(super) fn is_notified(self) -> bool {
        self.has(NOTIFIED)
    }

    #[inline]
    pub(super) fn is_unclaimed(self) -> bool {
        !self.has(STARTED | SEIZED)
    }

    #[inline]
    pub(super) fn has_waiter(self) -> bool {
        self.has(WAITER)
    }

    #[inline]
    pub(super) fn outcome(self) -> Option<Outcome> {
        self.has(DONE).then_some(match (self.has(FAILED), self.has(MERE_CANCEL)) {
            (false, _) => Outcome::Value,
            (true, false) => Outcome::Failure,
            (true, true) => Outcome::Cancelled,
        })
    }
}

/// What follows when an owner has let go (rule 1).
#[inline]
fn settle(bits: u64) -> (u64, Then) {
    if bits & DONE != 0 {
        return (bits, if bits & OWNERS == 0 { Then::Free } else { Then::Nothing });
    }
    let cannot_wake = bits & (STARTED | ACTIVE | REFS) == STARTED;
    if cannot_wake && bits & CANCELLED != 0 {
        return (bits | ACTIVE | STRANDED, Then::Submit);
    }
    if cannot_wake && (bits & DRAINING != 0 || bits & (HANDLE | HELD) == 0) {
        return (bits | ACTIVE | CANCELLED, Then::Submit);
    }
    (bits, Then::Nothing)
}

#[inline]
fn woken(bits: u64) -> (u64, Then) {
    if bits & (DONE | ACTIVE) == 0 {
        (bits | ACTIVE, Then::Submit)
    } else {
        (bits | NOTIFIED, Then::Nothing)
    }
}

impl State {
    #[inline]
    pub(super) fn new(bits: u64) -> Self {
        Self(AtomicU64::new(bits))
    }

    #[inline]
    pub(super) fn load(&self) -> Snapshot {
        Snapshot(self.0.load(Acquire))
    }

    /// Applies `step`, which returns `None` for bits that it need not write.
    #[inline]
    fn update<R>(&self, step: impl Fn(u64) -> (Option<u64>, R)) -> R {
        let mut bits = self.0.load(Acquire);
        loop {
            let (next, verdict) = step(bits);
            let Some(next) = next else { return verdict };
            match self.0.compare_exchange_weak(bits, next, AcqRel, Acquire) {
                Ok(_) => return verdict,
                Err(current) => bits = current,
            }
        }
    }

    #[inline]
    fn write<R>(&self, step: impl Fn(u64) -> (u64, R)) -> R {
        self.update(|bits| {
            let (next, verdict) = step(bits);
            (Some(next), verdict)
        })
    }

    pub(super) fn set(&self, bits: u64) -> Snapshot {
        Snapshot(self.0.fetch_or(bits, AcqRel))
    }

    /// [`Self::set`], while no other thread knows the cell.
    #[inline]
    pub(super) fn set_unshared(&self, bits: u64) {
        self.0.store(self.0.load(Relaxed) | bits, Relaxed);
    }

    /// The caller is an owner already, or holds the roster's lock, so this needs no ordering.
    #[inline]
    pub(super) fn add_ref(&self) {
        // Like `Arc`: forgotten wakers must not wrap the count round and free the cell early.
        if self.0.fetch_add(REF, Relaxed) > u64::MAX / 2 {
            std::process::abort();
        }
    }

    /// Lets go of `share`: an owner's bit, or one `REF`.
    #[inline]
    pub(super) fn release(&self, share: u64) -> Then {
        self.update(|bits| match settle(bits - share) {
            // With no other owner, nobody can change the word or miss the write.
            (_, Then::Free) => (None, Then::Free),
            (next, then) => (Some(next), then),
        })
    }

    /// Lets go of the handle, unless the cell is done: then the result has to be dealt with first.
    pub(super) fn release_handle_if_running(&self) -> Option<Then> {
        self.update(|bits| match settle(bits - HANDLE) {
            _ if bits & DONE != 0 => (None, None),
            (next, then) => (Some(next), Some(then)),
        })
    }

    #[inline]
    pub(super) fn wake(&self) -> Then {
        self.write(woken)
    }

    /// A wake that spends the waker's reference.
    #[inline]
    pub(super) fn wake_and_release(&self) -> Then {
        self.write(|bits| match woken(bits - REF) {
            (next, Then::Nothing) => settle(next),
            submit => submit,
        })
    }

    /// Claims the stage for a poll, unless it has been seized.
    #[inline]
    pub(super) fn begin_poll(&self) -> bool {
        self.update(|bits| {
            let next = (bits | STARTED) & !NOTIFIED;
            let is_ours = bits & SEIZED == 0;
            ((is_ours && next != bits).then_some(next), is_ours)
        })
    }

    /// Retires the `Runnable` after a poll that suspended, unless it must run again.
    #[inline]
    pub(super) fn end_poll(&self) -> Then {
        self.update(|bits| match settle(bits - ACTIVE) {
            _ if bits & NOTIFIED != 0 => (None, Then::Submit),
            (next, then) => (Some(next), then),
        })
    }

    /// Claims the stage of a cell that has not started, and returns whether that worked.
    #[inline]
    pub(super) fn seize(&self) -> bool {
        self.update(|bits| {
            let is_free = Snapshot(bits).is_unclaimed();
            (is_free.then_some(bits | SEIZED), is_free)
        })
    }

    /// With `may_seize`, a task that has not started is ended by the caller. Otherwise its
    /// `Runnable` will end it.
    pub(super) fn cancel(&self, may_seize: bool) -> Cancel {
        self.update(|bits| {
            if bits & (DONE | SEIZED | MUST_FINISH) != 0 {
                (None, Cancel::Ignored)
            } else if may_seize && bits & STARTED == 0 {
                (Some(bits | CANCELLED | SEIZED), Cancel::Seized)
            } else if bits & CANCELLED != 0 {
                (None, Cancel::Ignored)
            } else {
                let (next, then) = woken(bits | CANCELLED);
                (Some(next), Cancel::Flagged(then))
            }
        })
    }

    /// Publishes the result. In the usual case, where only the handle cares, this also lets go of
    /// `share` and returns `None`. Otherwise it returns the state before.
    #[inline]
    pub(super) fn finish(&self, outcome: Outcome, share: u64) -> Option<Snapshot> {
        let result = match outcome {
            Outcome::Value => DONE,
            Outcome::Failure => DONE | FAILED,
            Outcome::Cancelled => DONE | FAILED | MERE_CANCEL,
        };
        self.write(|bits| {
            if bits & (HANDLE | WAITER | LINKED) == HANDLE {
                ((bits | result) - share, None)
            } else {
                (bits | result, Some(Snapshot(bits)))
            }
        })
    }

    /// Hands the waiter slot over, or takes it back (rule 4). Fails if the cell is done.
    #[inline]
    pub(super) fn set_waiter(&self, is_set: bool) -> bool {
        self.update(|bits| {
            let next = if is_set { bits | WAITER } else { bits & !WAITER };
            let is_running = bits & DONE == 0;
            (is_running.then_some(next), is_running)
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::runtime::aborting::assert_aborts;

    #[test]
    fn a_count_that_could_wrap_round_aborts() {
        assert_aborts(|| State::new(1 << 63).add_ref());
    }
}
