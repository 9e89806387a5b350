//! A pool's statistics.

use cotask_task::__internal::sync::atomic::Ordering::Relaxed;

use super::shared::Shared;

/// What a pool is doing, from [`CpuThreadPool::stats`](crate::CpuThreadPool::stats). The figures
/// are read one after another, so on a busy pool they need not add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PoolStats {
    /// The number of workers that the pool is set to have.
    pub threads: usize,
    /// Workers that have nothing to run.
    pub idle: usize,
    /// Tasks that are running, including those that are blocked in `blocking_wait`.
    pub running: usize,
    /// Tasks that wait for a worker.
    pub queued: usize,
    /// Tasks that have suspended, or looked for cancellation, and have not ended.
    pub suspended: usize,
    /// Steps that have been run. A task counts once for each time that it was polled.
    pub processed: u64,
}

impl Shared {
    pub(super) fn stats(&self) -> PoolStats {
        let queues = self.registry.queues();
        let idle = (self.sleep.sleepers() + self.sleep.searchers()).min(queues.len());
        PoolStats {
            threads: queues.len(),
            idle,
            running: self.registry.working().saturating_sub(idle),
            queued: self.injector.len() + queues.iter().map(|queue| queue.len()).sum::<usize>(),
            suspended: self.roster.len(),
            processed: self.registry.steps() + self.other_steps.load(Relaxed),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::pool::fixtures::inert_pool;

    #[test]
    fn a_worker_that_is_searching_counts_as_idle() {
        let pool = inert_pool();
        pool.sleep.begin_search();
        assert_eq!((pool.stats().idle, pool.stats().running), (1, 1));
    }
}
