//! Futures that can give no value because of a cancellation.
//!
//! Such a future *parks*: it answers `Pending` with no wake to come, and the cancelled job above
//! drops it. That fails only if a foreign `block_on` stands between the two, which is detected.

use std::task::{Poll, Waker};

use super::current;
use super::job::ActiveJob;
use crate::failure::Exception;

/// No combinator polls one child this often without returning from its own poll.
const POLLS_THAT_SHOW_BLOCKING: u32 = 1000;

/// Suspends the caller for its cancelled job to drop.
///
/// # Panics
///
/// If the caller has been moved out of that job, or the job is blocked on the caller.
#[cold]
#[track_caller]
pub(crate) fn park<T>(waker: &Waker) -> Poll<T> {
    let is_blocked = current::with_job(|job| {
        let job = job.filter(|job| job.is_cancelled())?;
        Some(
            BlockingProbe::applies(job, waker) && {
                let mut probe = job.node().take_probe(waker);
                let is_blocked = probe.is_blocked(job, waker);
                if !is_blocked {
                    job.node().keep_probe(waker, probe);
                }
                is_blocked
            },
        )
    });
    match is_blocked {
        None => Exception::cancelled().rethrow(),
        Some(false) => Poll::Pending,
        Some(true) => panic!(
            "this wait can never end: a cancelled task is blocked on work that its cancellation \
             stops. Use `blocking_wait`, which no cancellation reaches"
        ),
    }
}

/// Finds out whether a future is polled by a foreign `block_on` inside a job. A combinator returns
/// to the job sooner or later, so a future that wakes itself then sees a new poll of the root.
#[derive(Clone, Copy, Default)]
pub(crate) struct BlockingProbe {
    root_poll: Option<u32>,
    polls: u32,
}

impl BlockingProbe {
    /// Whether there could be a `block_on` between `job`'s root and a future that has `waker`.
    #[inline]
    fn applies(job: &ActiveJob<'_>, waker: &Waker) -> bool {
        !job.root_job().waker().will_wake(waker) && !waker.data().is_null()
    }

    /// For a future that waits for tasks on `job`'s executor. If that is a queue which this thread
    /// should run, and a `block_on` keeps it from doing so, the future runs the queue itself.
    pub(crate) fn run_queue_if_blocked(&mut self, job: &ActiveJob<'_>, waker: &Waker) {
        if Self::applies(job, waker)
            && let Some(queue) = job.home().as_local_queue()
            && self.is_blocked(job, waker)
        {
            queue.set_owner(waker);
            if queue.run_queued() {
                waker.wake_by_ref();
            }
        }
    }

    /// To be asked at each poll. It wakes `waker` until it knows.
    fn is_blocked(&mut self, job: &ActiveJob<'_>, waker: &Waker) -> bool {
        let root_poll = job.root().id();
        if *self.root_poll.get_or_insert(root_poll) != root_poll {
            return false;
        }
        if self.polls == POLLS_THAT_SHOW_BLOCKING {
            return true;
        }
        self.polls += 1;
        waker.wake_by_ref();
        false
    }
}
