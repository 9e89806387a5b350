//! The one exception to first in, first out: a child that is awaited straight after its start.

use cotask::{CpuThreadPool, blocking_wait, current_executor};

use crate::support::tally::Journal;
use crate::support::watchdog;

/// On one worker, a parent starts two children and awaits one of them.
fn order_when_awaiting(awaited: usize) -> Vec<&'static str> {
    watchdog(move || {
        let (pool, order) = (CpuThreadPool::new(1), Journal::new());
        let noted = order.clone();
        blocking_wait(pool.spawn(async move {
            let mut children = ["older", "newer"].map(|name| {
                let noted = noted.clone();
                current_executor().unwrap().spawn(async move { noted.note(name) })
            });
            (&mut children[awaited]).await;
            noted.note("parent");
        }));
        pool.join();
        order.entries()
    })
}

#[test]
fn the_newest_child_and_then_its_parent_run_ahead_of_older_jobs() {
    assert_eq!(order_when_awaiting(1), ["newer", "parent", "older"]);
}

#[test]
fn an_older_child_and_its_parent_wait_their_turn() {
    assert_eq!(order_when_awaiting(0), ["older", "newer", "parent"]);
}
