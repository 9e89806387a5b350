//! Blocking a thread that is in the middle of a task: telling its executors, and refusing a wait
//! that could never end.

use super::current::with_job;
use super::job::{ActiveJob, Home};
use super::{Executor, ExecutorRef};
use crate::stack;

/// Panics if the thread is blocked on the caller from inside one of `executor`'s tasks, and that
/// executor can run no other meanwhile.
#[inline]
pub(crate) fn check_can_wait_for(executor: &ExecutorRef) {
    let is_blocking_a_job = with_job(|job| {
        job.is_some_and(|job| {
            job.root().enclosing.is_some() && matches!(job.root().home, Home::Thread(..))
        })
    });
    assert!(
        !(is_blocking_a_job && executor.is_held_by_current_thread()),
        "this wait can never end: the task is on an executor that runs one job at a time, \
         and one of that executor's own jobs is blocking on it"
    );
}

/// Runs `wait`, which blocks, after telling each executor whose task the thread is polling.
pub fn block_in_place<R>(wait: impl FnOnce() -> R) -> R {
    fn tell(job: Option<&ActiveJob<'_>>, wait: &mut dyn FnMut()) {
        let Some(root) = job.map(ActiveJob::root) else { return wait() };
        stack::ensure(|| match root.home {
            Home::Executor(executor, _) => {
                executor.block_in_place(&mut || tell(root.enclosing, wait))
            }
            _ => tell(root.enclosing, wait),
        });
    }

    stack::call_erased(wait, |wait| with_job(|job| tell(job, wait)))
}
