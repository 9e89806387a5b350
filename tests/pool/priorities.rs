//! Which queued task a worker takes next.

use std::sync::{Arc, Barrier};

use cotask::{CpuThreadPool, Priority, Task, blocking_wait, current_executor, yield_now};

use crate::fixtures::{eventually, gate, occupy, with_each_size};
use crate::support::tally::Journal;
use crate::support::watchdog;

const RISING: [Priority; 3] = [Priority::Low, Priority::Normal, Priority::High];

/// Queues tasks of mixed priorities that each take two steps.
fn queue_mixed(pool: &CpuThreadPool, steps: &Journal<(Priority, usize)>) {
    for n in 0..30 {
        let (priority, steps) = (RISING[n % 3], steps.clone());
        pool.with_priority(priority).spawn(async move {
            steps.note((priority, n));
            yield_now().await;
            steps.note((priority, 100 + n));
        });
    }
}

fn assert_strict_order(steps: Vec<(Priority, usize)>) {
    assert_eq!(steps.len(), 60);
    assert!(steps.is_sorted_by_key(|&(priority, n)| (std::cmp::Reverse(priority), n)), "{steps:?}");
}

#[test]
fn the_highest_priority_goes_first_and_each_is_first_in_first_out() {
    watchdog(|| {
        let (pool, steps) = (CpuThreadPool::new(1), Journal::new());
        let held = occupy(&pool, 1);
        queue_mixed(&pool, &steps);
        drop(held);
        pool.join();
        assert_strict_order(steps.entries());
    });
}

#[test]
fn the_same_holds_for_tasks_that_a_worker_queues() {
    watchdog(|| {
        let (pool, steps) = (CpuThreadPool::new(1), Journal::new());
        let (same, noted) = (pool.clone(), steps.clone());
        pool.run(move || queue_mixed(&same, &noted));
        pool.join();
        assert_strict_order(steps.entries());
    });
}

#[test]
fn a_task_keeps_its_priority_when_it_is_woken() {
    watchdog(|| {
        let (pool, order) = (CpuThreadPool::new(1), Journal::new());
        let keys = RISING.map(|priority| {
            let (order, (key, gate)) = (order.clone(), gate());
            pool.with_priority(priority).spawn(async move {
                gate.await;
                order.note(priority);
            });
            key
        });
        blocking_wait(pool.with_priority(Priority::Low).spawn(async {}));
        let held = occupy(&pool, 1);
        drop((keys, held));
        pool.join();
        assert_eq!(order.entries(), [Priority::High, Priority::Normal, Priority::Low]);
    });
}

#[test]
fn children_inherit_the_priority() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        for priority in RISING {
            let (executor, child) = (pool.with_priority(priority), async { current_executor() });
            let seen = blocking_wait(Task::new(Task::new(child)).schedule_on(&executor)).unwrap();
            assert_eq!(seen, executor);
            assert_eq!(seen == pool.executor(), priority == Priority::Normal);
        }
    });
}

#[test]
fn a_burst_of_any_priority_wakes_as_many_workers_as_it_needs() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        for priority in RISING {
            eventually(|| pool.stats().idle == size);
            let all_running = Arc::new(Barrier::new(size));
            let tasks = Vec::from_iter((0..size).map(|_| {
                let all_running = all_running.clone();
                pool.with_priority(priority).spawn(async move { all_running.wait().is_leader() })
            }));
            assert_eq!(tasks.into_iter().map(blocking_wait).filter(|&leads| leads).count(), 1);
        }
    });
}
