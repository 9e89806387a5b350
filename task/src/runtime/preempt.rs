//! Makes a task that never suspends yield, if that keeps something waiting.

use std::ptr;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::Executor;
use super::site::{self, Home, Site};
use crate::registers::{Registers, with_registers};
use crate::stack;
use crate::sync::MODELLING;
use crate::trail::real_waker;

/// Awaits between checks.
const PERIOD: u32 = 512;
/// Coming back after a yield takes longer, the deeper the native stack is.
const DEEP_PERIOD: u32 = PERIOD << 7;
const TIME_SLICE: Duration = Duration::from_millis(1);

/// Counts one await, and returns whether it must answer `Pending`. If so, `waker` has been woken.
#[inline(always)]
pub(crate) fn checkpoint(waker: &Waker) -> bool {
    !with_registers(|registers| spend(registers, 1)) && yields(waker)
}

/// The fast half of [`checkpoint`]: counts `awaits`, unless a check is due.
#[inline(always)]
pub(crate) fn spend(Registers { budget, .. }: &Registers, awaits: u32) -> bool {
    MODELLING || budget.get().checked_sub(awaits).map(|left| budget.set(left)).is_some()
}

#[cold]
#[inline(never)]
fn yields(waker: &Waker) -> bool {
    let period = if stack::is_deep() { DEEP_PERIOD } else { PERIOD };
    with_registers(|registers| registers.budget.set(period));
    let must_yield = site::with_current(|site| {
        // Under a foreign waker, such as that of `now_or_never`, `Pending` could change a result.
        let Some(site) = site.filter(|site| real_waker(site.waker).will_wake(real_waker(waker)))
        else {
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
        now - since >= TIME_SLICE
    });
    if must_yield {
        waker.wake_by_ref();
    }
    must_yield
}

fn keeps_others_waiting(site: &Site<'_>) -> bool {
    matches!(site.root().home, Home::Executor(executor, _) if executor.has_waiting_work())
        || site.root_site().job.is_woken()
}

/// Nothing can cancel a blocked thread's own job but through its node, so none is made to find out.
fn may_be_cancelled(site: &Site<'_>) -> bool {
    let is_threads_own = matches!(site.root().home, Home::Thread(..))
        && ptr::addr_eq(site.job, site.root_site().job);
    !is_threads_own || site.job.existing_node().is_some()
}
