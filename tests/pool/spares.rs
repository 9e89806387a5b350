//! `blocking_wait` on a worker, whose duties go to a spare thread.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use cotask::{CpuThreadPool, Priority, Task, blocking_wait, current_executor};

use crate::fixtures::{counted_pool, eventually, gate, occupy, with_each_size};
use crate::support::chains::sum;
use crate::support::{scaled, watchdog};

/// Blocks on a task of the same pool, which does the same, `depth` times over.
fn nest(pool: CpuThreadPool, depth: usize) -> usize {
    if depth == 0 { 0 } else { 1 + blocking_wait(pool.clone().run(move || nest(pool, depth - 1))) }
}

#[test]
fn a_task_may_block_on_its_own_pool_three_deep() {
    with_each_size(|size| assert_eq!(nest(CpuThreadPool::new(size), 4), 4));
}

#[test]
#[cfg_attr(miri, ignore = "it needs hundreds of threads")]
fn blocking_goes_on_past_the_usual_limit_on_spares_if_nothing_else_could_run() {
    watchdog(|| assert_eq!(nest(CpuThreadPool::new(1), 300), 300));
}

#[test]
fn a_blocked_worker_runs_its_own_task_and_no_unrelated_task() {
    watchdog(|| {
        let (pool, here) = (CpuThreadPool::new(1), || thread::current().id());
        let (blocked, own, unrelated) = blocking_wait(pool.run(move || {
            let unrelated = current_executor().unwrap().spawn(async move { here() });
            blocking_wait(async {
                let unrelated = unrelated.await;
                (here(), Task::new(async move { here() }).await, unrelated)
            })
        }));
        assert_eq!(own, blocked);
        assert_ne!(unrelated, blocked);
    });
}

#[test]
fn the_pool_keeps_its_strength_while_workers_of_any_priority_are_blocked() {
    with_each_size(|size| {
        for priority in [Priority::Normal, Priority::High] {
            let (pool, (key, gate)) = (CpuThreadPool::new(size), gate());
            let gate = futures::FutureExt::shared(gate);
            for _ in 0..size {
                let gate = gate.clone();
                pool.with_priority(priority).spawn(async { blocking_wait(gate) });
            }
            drop((occupy(&pool, size), key));
        }
    });
}

#[test]
fn spares_are_reused_and_in_the_end_exit() {
    watchdog(|| {
        let (pool, started, stopped) = counted_pool(1);
        for _ in 0..scaled(200) {
            assert_eq!(nest(pool.clone(), 2), 2);
        }
        assert!(started.get() <= 50, "{} threads were started", started.get());
        eventually(|| started.get() - stopped.get() == 1);
        assert_eq!(blocking_wait(pool.spawn(sum(3))), 6);
    });
}

#[test]
fn a_join_waits_for_a_blocked_task_and_for_every_spare() {
    with_each_size(|size| {
        let ((pool, started, stopped), (key, gate)) = (counted_pool(size), gate());
        let same = pool.executor();
        let blocked = pool.run(move || {
            blocking_wait(gate);
            blocking_wait(same.spawn(sum(3)))
        });
        eventually(|| started.get() > size);
        let closed = pool.join_async();
        eventually(|| pool.stats().idle == size);
        drop(key);
        blocking_wait(closed);
        assert_eq!((blocking_wait(blocked), stopped.get()), (6, started.get()));
    });
}

#[test]
fn tasks_that_hold_one_mutex_while_they_block_on_another_pool_need_few_threads() {
    with_each_size(|size| {
        let ((pool, started, _), other) = (counted_pool(size), CpuThreadPool::new(2));
        // Each task is a few context switches in a row, which a busy machine makes slow.
        let tasks = scaled(if size == 64 { 10_000 } else { 1000 });
        let total = Arc::new(Mutex::new(0));
        for _ in 0..tasks {
            let (total, away) = (total.clone(), sum(1).schedule_on(&other));
            pool.run(move || {
                let mut total = total.lock().unwrap();
                *total += blocking_wait(away);
            });
        }
        pool.join();
        assert_eq!(*total.lock().unwrap(), tasks);
        assert!(started.get() <= size + 512, "{} threads were started", started.get());
    });
}

#[test]
fn a_pool_whose_spares_are_all_in_use_again_starts_more() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        for depth in 1..8 {
            assert_eq!(nest(pool.clone(), depth), depth);
            eventually(|| pool.stats().running == 0);
        }
    });
}

#[test]
#[cfg_attr(miri, ignore = "it needs hundreds of threads")]
fn there_are_at_most_256_spares_while_any_worker_can_run() {
    watchdog(|| {
        let ((pool, started, _), (key, gate)) = (counted_pool(2), gate());
        let (held, gate) = (occupy(&pool, 1), futures::FutureExt::shared(gate));
        for _ in 0..300 {
            let gate = gate.clone();
            pool.run(|| blocking_wait(gate));
        }
        eventually(|| started.get() >= 2 + 256);
        thread::sleep(Duration::from_millis(50));
        let threads = started.get();
        drop((key, held));
        assert_eq!(threads, 2 + 256);
    });
}
