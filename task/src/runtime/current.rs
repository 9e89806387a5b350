//! The job and the executor that the calling code is running in.
//!
//! # Ownership
//!
//! `CURRENT` is null, or points at the job of the innermost [`enter`] on this stack, which puts the
//! previous pointer back before it returns. So it is valid for any call made from there.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::time::Instant;

use super::executor::fallback;
use super::job::{ActiveJob, Home, Node, ThreadHome};
use super::{Clock, ExecutorRef};
use crate::frame::{self, AsyncBacktrace};
use crate::sync::{per_thread, with_replaced};

per_thread! {
    static CURRENT: Cell<*const ()> = Cell::new(ptr::null());
}

/// Lends the innermost job that this thread is polling.
#[inline(always)]
pub(crate) fn with_job<R>(read: impl FnOnce(Option<&ActiveJob<'_>>) -> R) -> R {
    let job = CURRENT.with(Cell::get);
    // SAFETY: see the module's rule; the reference does not outlive this call.
    read(unsafe { job.cast::<ActiveJob<'_>>().as_ref() })
}

/// Runs `work` in `job`.
#[inline(always)]
pub(super) fn enter<R>(job: &ActiveJob<'_>, work: impl FnOnce() -> R) -> R {
    // Outside `with`, which a large closure would keep from being inlined.
    // SAFETY: the cell has no destructor, so it lasts as long as the thread that is in this call.
    let current = unsafe { &*CURRENT.with(ptr::from_ref) };
    with_replaced(current, ptr::from_ref(job).cast(), work)
}

/// Whether a cancellation forbids work to begin here.
pub(crate) fn is_cancelled() -> bool {
    with_job(|job| job.is_some_and(ActiveJob::is_cancelled))
}

/// Whether the caller is being polled only so that the work which a cancelled job awaits can end.
#[inline]
pub(crate) fn is_winding_down() -> bool {
    with_job(|job| job.is_some_and(ActiveJob::is_winding_down))
}

/// The executor that users see.
pub(crate) fn executor() -> Option<ExecutorRef> {
    with_job(|job| match *job?.root().home {
        Home::Executor(executor, _) => {
            (!executor.is_stand_in()).then(|| executor.for_this_thread())
        }
        Home::Thread(thread) => Some(thread.executor()),
        Home::Hosted => None,
    })
}

/// Where children and adopted work run. There is always somewhere.
pub(crate) fn home() -> ExecutorRef {
    with_job(|job| job.map_or_else(fallback::executor, ActiveJob::home))
}

/// Lends the executor's clock, if it has one of its own.
#[inline]
pub(crate) fn with_clock<R>(read: impl FnOnce(Option<&dyn Clock>) -> R) -> R {
    with_job(|job| read(job.and_then(ActiveJob::clock)))
}

#[inline]
pub(crate) fn now() -> Instant {
    with_job(|job| job.map_or_else(Instant::now, ActiveJob::now))
}

/// The bytes that are held by the tasks which wait for the started task that the caller is in.
#[inline]
pub(crate) fn held_by_awaiters() -> usize {
    with_job(|job| job?.root_job().existing_node().map(Node::held_above)).unwrap_or(0)
}

/// What will stay held above a task that the caller starts and waits for.
#[inline]
pub(crate) fn held_while_waiting() -> usize {
    held_by_awaiters().saturating_add(frame::held())
}

/// Adds the started task that the caller is in to `trace`.
pub(crate) fn add_root(trace: &mut AsyncBacktrace) {
    with_job(|job| match job.map(|job| *job.root().home) {
        Some(Home::Executor(_, &name) | Home::Thread(ThreadHome { name, .. })) => trace.push(name),
        Some(Home::Hosted) | None => {}
    });
}

/// [`add_root`], and then the tasks that await that one across hops, through at most `jobs` jobs.
pub(crate) fn complete_trace(trace: &mut AsyncBacktrace, jobs: usize) {
    add_root(trace);
    with_job(|job| {
        if let Some(node) = job.and_then(|job| job.root_job().existing_node()) {
            node.add_awaiters(trace, jobs);
        }
    });
}
