//! Makes a task that never suspends yield, if that keeps something waiting.

use std::ptr;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::site::{self, Home, Site};
use super::{Executor, tick};
use crate::sync::MODELLING;
use crate::{frame, stack};

/// A little less than a tick, so that the second tick is enough.
const TIME_SLICE: Duration = tick::PERIOD.saturating_sub(Duration::from_micros(100));

/// Returns whether the caller must answer `Pending`. If so, `waker` has been woken.
#[inline(always)]
pub(crate) fn checkpoint(waker: &Waker) -> bool {
    frame::is_interrupted() && yields(waker)
}

/// Answers any interrupt, for a caller that must not yield.
#[inline(always)]
pub(crate) fn acknowledge() {
    if frame::is_interrupted() {
        answer_interrupt();
    }
}

#[cold]
fn answer_interrupt() {
    // A recording needs every poll to take the slow path.
    if !frame::is_recording() {
        tick::answer(!MODELLING && site::with_current(|site| site.is_some_and(may_have_to_yield)));
    }
}

#[cold]
#[inline(never)]
fn yields(waker: &Waker) -> bool {
    answer_interrupt();
    let must_yield = site::with_current(|site| {
        // A waker with no data is that of `now_or_never`, where `Pending` would change a result.
        let Some(site) = site.filter(|_| !MODELLING && !waker.data().is_null()) else {
            return false;
        };
        let now = if may_be_cancelled(site) && site.job.node().is_cancelled() {
            Instant::now()
        } else if keeps_others_waiting(site) {
            // A virtual clock stands still here, which keeps a seeded run exactly repeatable.
            site::now()
        } else {
            return false;
        };
        let since = site.root().overdue_since.get().map_or(now, |since| since.min(now));
        site.root().overdue_since.set(Some(since));
        now - since >= time_slice()
    });
    if must_yield {
        waker.wake_by_ref();
    }
    must_yield
}

/// Coming back from a yield passes through every level on the native stack. A slice that grows
/// with those keeps a deep recursion linear.
fn time_slice() -> Duration {
    TIME_SLICE + Duration::from_nanos(stack::ensure(stack::in_use) as u64 * 2)
}

fn keeps_others_waiting(site: &Site<'_>) -> bool {
    matches!(site.root().home, Home::Executor(executor, _) if executor.has_waiting_work())
        || site.root_site().job.is_woken()
}

fn may_have_to_yield(site: &Site<'_>) -> bool {
    may_be_cancelled(site) || site.root().outer.is_some()
}

/// Nothing can cancel a blocked thread's own job but through its node, so none is made to find out.
fn may_be_cancelled(site: &Site<'_>) -> bool {
    let is_threads_own = matches!(site.root().home, Home::Thread(..))
        && ptr::addr_eq(site.job, site.root_site().job);
    !is_threads_own || site.job.existing_node().is_some()
}
