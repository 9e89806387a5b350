//! A pool's statistics.

use cotask_task::__private::sync::atomic::Ordering::Relaxed;

use super::shared::Shared;

/// What a pool is doing, from [`CpuThreadPool::stats`](crate::CpuThreadPool::stats). The figures
/// are read one after another, so on a busy pool they need not add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// The number of workers that the pool is set to have.
    pub threads: usize,
    /// Workers that have no job.
    pub idle: usize,
    /// Jobs that are running, including those that are blocked in `blocking_wait`.
    pub running: usize,
    /// Jobs that wait for a worker.
    pub queued: usize,
    /// Tasks that have suspended, or looked for cancellation, and have not ended.
    pub suspended: usize,
    /// Jobs that have been run. A task counts once for each time that it was polled.
    pub processed: u64,
}

impl Shared {
    pub(super) fn stats(&self) -> PoolStats {
        let seats = self.crew.seats();
        let idle = (self.sleep.sleepers() + self.sleep.searchers()).min(seats.len());
        PoolStats {
            threads: seats.len(),
            idle,
            running: self.crew.working().saturating_sub(idle),
            queued: self.inbox.len() + seats.iter().map(|seat| seat.len()).sum::<usize>(),
            suspended: self.roster.len(),
            processed: self.crew.steps() + self.stray_steps.load(Relaxed),
        }
    }
}
