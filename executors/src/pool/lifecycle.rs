//! How a pool stops.
//!
//! A stopping pool works as usual. It closes when its last worker goes to sleep with every queue
//! and the roster empty. Whatever else could make that true wakes a sleeper, to look again.

use std::fmt::Write;
use std::sync::{Arc, Weak};
use std::task::Wake;
use std::time::Duration;

use cotask_task::__internal::sync::atomic::Ordering::{Relaxed, SeqCst};
use cotask_task::__internal::sync::atomic::fence;
use cotask_task::__internal::sync::global;
use cotask_task::__internal::{block_in_place, report};
use cotask_task::Failure;
#[cfg(feature = "tokio")]
use {cotask_task::__internal::tokio_worker_flavor, tokio::runtime::RuntimeFlavor};

use super::local_queue::LocalQueue;
use super::shared::Shared;
use super::sleep::{LastLook, SHORT_QUEUE};

/// How long a join waits before it tells the failure hook why.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long suspended tasks are given to say where they are, and how many of them are shown.
const TIME_TO_ANSWER: Duration = Duration::from_millis(100);
const TASKS_SHOWN: usize = 8;

/// Woken when the last suspended task has ended, to have a worker see whether the pool can close.
struct LookAgain(Weak<Shared>);

impl Wake for LookAgain {
    fn wake(self: Arc<Self>) {
        // A worker looks again anyway, before it sleeps.
        if let Some(pool) = self.0.upgrade()
            && !pool.is_own_thread()
        {
            pool.sleep.wake(1);
        }
    }
}

impl Shared {
    /// Has the pool close as soon as its tasks have ended.
    pub(super) fn stop(self: &Arc<Self>) {
        self.roster.drain(Arc::new(LookAgain(Arc::downgrade(self))).into());
        self.is_stopping.store(true, Relaxed);
        self.sleep.wake(1);
    }

    /// What a worker sees just before it sleeps, under the lock that every sleeper needs to get up.
    pub(super) fn last_look(&self, own: &LocalQueue, is_watched: bool) -> LastLook {
        let longest =
            self.registry.queues().iter().map(|queue| queue.exact_len()).max().unwrap_or(0);
        let has_fork = !is_watched && self.forks.may_have_work();
        if own.is_retired()
            || !self.injector.is_empty()
            || longest > if is_watched { SHORT_QUEUE } else { 0 }
            || has_fork
        {
            return LastLook::Work;
        }
        let is_finished = self.is_stopping.load(Relaxed)
            && longest == 0
            && self.sleep.sleepers() == self.registry.working()
            && self.roster.is_empty();
        if is_finished { LastLook::Finished } else { LastLook::Nothing }
    }

    /// Keeps a thread that has no queue until one needs an owner. Gives `None` if it should exit.
    pub(super) fn wait_as_spare(&self) -> Option<Arc<LocalQueue>> {
        self.registry.become_spare();
        self.sleep.wake(1);
        if self.sleep.is_closed() {
            self.registry.close();
            // Pairs with the fence in `inject`.
            fence(SeqCst);
            self.injector.cancel_all();
        }
        self.registry.wait_for_queue()
    }

    /// Blocks until a stopping pool's threads have exited.
    pub(super) fn wait_until_closed(&self) {
        let wait = || {
            if !self.registry.wait_until_empty(PATIENCE) {
                report(Failure::Stalled(self.describe_stall()));
                while !self.registry.wait_until_empty(PATIENCE) {}
            }
            self.registry.join_threads();
        };
        block_in_place(|| with_tokio_relieved(wait));
    }

    fn describe_stall(&self) -> String {
        let stats = self.stats();
        let mut text = format!(
            "the pool `{}` has been stopping for over {PATIENCE:?}. It waits for {} running tasks, \
             {} queued tasks and {} unfinished tasks that have suspended",
            self.config.name, stats.running, stats.queued, stats.suspended,
        );
        #[cfg(feature = "tokio")]
        if tokio_worker_flavor() == Some(RuntimeFlavor::CurrentThread) {
            text += "\nthe wait blocks the only thread of a tokio runtime: use `join_async`";
        }
        let traces = self.roster.backtraces(|| global::thread::sleep(TIME_TO_ANSWER));
        for trace in traces.iter().take(TASKS_SHOWN) {
            write!(text, "\none is suspended in:\n{trace}").expect("a string takes any text");
        }
        text
    }
}

/// Runs `wait`, which blocks on a pool. If the thread is a tokio worker, another takes over its
/// tasks meanwhile, since the pool's tasks may need them.
pub(super) fn with_tokio_relieved<R>(wait: impl FnOnce() -> R) -> R {
    #[cfg(feature = "tokio")]
    if tokio_worker_flavor() == Some(RuntimeFlavor::MultiThread) {
        return tokio::task::block_in_place(wait);
    }
    wait()
}
