//! For tests of the rules that only timing would show from outside.

use std::sync::Arc;
use std::thread;

use cotask_task::ExecutorRef;

use super::config::Config;
use super::injector::Priority;
use super::local_queue::LocalQueue;
use super::run_queue::Origin;
use super::shared::Shared;

/// A pool with two queues, whose workers do nothing.
pub(super) fn inert_pool() -> Arc<Shared> {
    let pool = Shared::new(Config::default());
    pool.registry.resize(2, &|_, _| Ok(thread::spawn(|| {}))).1.unwrap();
    pool
}

/// Starts `count` tasks, and moves them to `queue`.
pub(super) fn fill(pool: &Arc<Shared>, queue: &LocalQueue, count: usize) {
    for _ in 0..count {
        ExecutorRef::from_arc(pool.clone()).spawn(async {});
        queue.push(pool.injector.pop(Priority::Normal).unwrap(), Origin::Outside).unwrap();
    }
}
