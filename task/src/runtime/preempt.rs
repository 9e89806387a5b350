//! Makes a task that never suspends yield, if it is cancelled or keeps something waiting.
//!
//! The yield is marked on the job, so that our own combinators can tell it from a real suspension
//! and let it decide no outcome.

use std::cell::Cell;
use std::iter;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::job::{ActiveJob, Home, Node};
use super::{Executor, cell, current, tick};
use crate::sync::{HAS_CLOCK, per_thread};
use crate::{frame, stack};

/// A little less than a tick, so that the second tick is enough.
const TIME_SLICE: Duration = tick::PERIOD.saturating_sub(Duration::from_micros(100));

per_thread! {
    static SLICE: Cell<Option<Slice>> = Cell::new(None);
    /// The state of the generator that [`inject_yields`] asked for.
    static INJECTOR: Cell<Option<u64>> = Cell::new(None);
}

/// The time for which a root has run without being asked to yield.
#[derive(Clone, Copy)]
struct Slice {
    root_poll: u32,
    began: Instant,
    began_on_own_clock: Instant,
}

/// Returns whether the caller must answer `Pending`. If so, `waker` has been woken.
#[inline(always)]
pub(crate) fn checkpoint(waker: &Waker) -> bool {
    frame::is_interrupted() && yields(waker)
}

/// Answers any interrupt, for a caller that must not yield.
#[inline(always)]
pub(crate) fn acknowledge() {
    if frame::is_interrupted() {
        current::with_job(answer_interrupt);
    }
}

/// For tests: makes about a quarter of this thread's checkpoints yield, as `seed` decides.
pub fn inject_yields(seed: Option<u64>) {
    INJECTOR.with(|injector| injector.set(seed));
    frame::raise_interrupt();
}

/// Whether tokio, if the caller is in one of its tasks, will let its resources make progress.
#[inline]
pub(crate) fn has_tokio_budget() -> bool {
    #[cfg(feature = "tokio")]
    return tokio::task::coop::has_budget_remaining();
    #[cfg(not(feature = "tokio"))]
    true
}

/// For a fork that waits for thieves: whether they should yield. They cannot see that the task has
/// been woken, so a fork that `has_waited_long` looks for them.
pub(crate) fn must_recall_thieves(has_waited_long: bool) -> bool {
    current::with_job(|job| {
        let Some(root) = job.map(ActiveJob::root) else { return false };
        if has_waited_long && cell::is_running_task_woken() {
            root.begin_yielding();
        }
        root.is_yielding()
    })
}

/// Whether the caller's executor has something else to run.
pub(crate) fn has_waiting_work() -> bool {
    current::with_job(|job| job.is_some_and(|job| job.home().has_waiting_work()))
}

/// Starts the clock for a job that resumes after a yield, whose next checkpoint may be far off.
pub(super) fn resume(job: &ActiveJob<'_>) {
    if slice_of(job).is_none() {
        begin_slice(job);
    }
    job.mark_slice();
}

#[cold]
fn answer_interrupt(job: Option<&ActiveJob<'_>>) {
    let needs_slow_path = frame::is_recording()
        || INJECTOR.with(Cell::get).is_some()
        || job.is_some_and(ActiveJob::is_winding_down);
    if !needs_slow_path {
        tick::answer(HAS_CLOCK && job.is_some_and(may_have_to_yield));
    }
}

/// False only for the outermost job of a `blocking_wait` whose thread has no queue: nothing can
/// cancel that job, and no other work can be waiting for its thread.
fn may_have_to_yield(job: &ActiveJob<'_>) -> bool {
    let root = job.root();
    let Home::Thread(thread) = root.home else { return true };
    job.outer().is_some() || root.enclosing.is_some() || (thread.existing_executor)().is_some()
}

#[cold]
#[inline(never)]
fn yields(waker: &Waker) -> bool {
    current::with_job(|job| {
        answer_interrupt(job);
        // A waker with no data is that of `now_or_never`, where `Pending` would change a result.
        let Some(job) = job.filter(|_| HAS_CLOCK && !waker.data().is_null()) else { return false };
        let must_yield =
            is_injected() || job.root().is_yielding() || (may_have_to_yield(job) && is_due(job));
        if must_yield {
            job.set_preempted(true);
            waker.wake_by_ref();
        }
        must_yield
    })
}

fn is_injected() -> bool {
    INJECTOR.with(|injector| {
        let Some(mut random) = injector.get().map(fastrand::Rng::with_seed) else { return false };
        let is_injected = random.u8(..4) == 0;
        injector.set(Some(random.get_seed()));
        is_injected
    })
}

fn is_due(job: &ActiveJob<'_>) -> bool {
    let Some(slice) = slice_of(job) else {
        begin_slice(job);
        job.mark_slice();
        return false;
    };
    if slice.began.elapsed() < time_slice() {
        return false;
    }
    let now = job.now();
    // A virtual clock stands still during a poll, which keeps a seeded run exactly repeatable.
    let is_due =
        job.is_cancelled_at(now) || (now > slice.began_on_own_clock && keeps_others_waiting(job));
    // Only now, since beneath many jobs those walks can take longer than a slice.
    begin_slice(job);
    if !is_due {
        job.mark_slice();
    }
    is_due
}

fn slice_of(job: &ActiveJob<'_>) -> Option<Slice> {
    SLICE.with(Cell::get).filter(|slice| slice.root_poll == job.root().id())
}

fn begin_slice(job: &ActiveJob<'_>) {
    let began = Instant::now();
    let began_on_own_clock = job.clock().map_or(began, |clock| clock.now());
    let slice = Slice { root_poll: job.root().id(), began, began_on_own_clock };
    SLICE.with(|current| current.set(Some(slice)));
}

/// Coming back from a yield passes through every level on the native stack. A slice that grows
/// with those keeps a deep recursion linear.
fn time_slice() -> Duration {
    TIME_SLICE + Duration::from_nanos(stack::ensure(stack::in_use) as u64 * 2)
}

fn keeps_others_waiting(job: &ActiveJob<'_>) -> bool {
    let has_waiting_work = match job.root().home {
        Home::Executor(executor, _) => executor.has_waiting_work() || cell::is_running_task_woken(),
        Home::Thread(thread) => {
            (thread.existing_executor)().is_some_and(|queue| queue.has_waiting_work())
        }
        Home::Hosted => job.root_job().existing_node().is_some_and(Node::has_hosted_work),
    };
    has_waiting_work
        || iter::successors(Some(job), |job| job.outer()).any(ActiveJob::has_woken_sibling)
}
