//! The hop to the pool.

use std::fmt;
use std::sync::Arc;

use cotask::{CpuThreadPool, ExecutorRef, ScopedTask, Task, TaskContext, bracket, yield_now};

use crate::{RequestId, primes};

/// How many numbers are tried between two chances to be cancelled.
const CHUNK: u32 = 4096;

/// Does the work of the heavy route.
pub trait Counter: Clone + Send + Sync + 'static {
    /// How many primes are below `limit`.
    fn count_primes(&self, limit: u32) -> impl Future<Output = usize> + Send;
}

/// Counts on a pool, and logs how each count begins and ends.
#[derive(Clone)]
pub struct PoolCounter {
    pool: ExecutorRef,
    log: Arc<dyn Fn(String) + Send + Sync>,
}

impl PoolCounter {
    /// A counter that gives each line of its log to `log`.
    pub fn new(pool: &CpuThreadPool, log: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self { pool: pool.executor(), log: Arc::new(log) }
    }

    /// Nobody passes the id along: it comes with the task, across the hop and into its clean-up.
    fn log(&self, event: &str) {
        let id = TaskContext::read(|RequestId(id)| *id).expect("a count belongs to a request");
        (self.log)(format!("request {id}: {event}"));
    }
}

impl Counter for PoolCounter {
    fn count_primes(&self, limit: u32) -> impl Future<Output = usize> + Send {
        let work = bracket(
            self.clone(),
            move |this| {
                this.log("Started");
                ScopedTask::new(count_in_chunks(limit))
            },
            |this, exit| async move { this.log(&format!("{exit:?}")) },
        );
        Task::new(work).schedule_on(&self.pool)
    }
}

async fn count_in_chunks(limit: u32) -> usize {
    let mut found = 0;
    for start in (0..limit).step_by(CHUNK as usize) {
        found += primes::count(start..limit.min(start.saturating_add(CHUNK)));
        // Other requests get a turn here, and a cancelled one ends.
        yield_now().await;
    }
    found
}

impl fmt::Debug for PoolCounter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolCounter").field("pool", &self.pool).finish_non_exhaustive()
    }
}
