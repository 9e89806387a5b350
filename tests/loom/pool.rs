//! How a pool's threads come and go.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cotask::{
    CpuThreadPool, Executor, ExecutorRef, blocking_wait, model, model_with_preemptions, promise,
};

use crate::probes::{Gate, Tally};
use crate::threads::{Submitter, ended, race, run_queued, unless_cancelled};

#[test]
fn a_spare_takes_over_from_a_worker_that_blocks() {
    model(|| {
        let (pool, writes) = (CpuThreadPool::new(1), Tally::default());
        let (executor, child, seen) = (pool.executor(), writes.adding(), writes.clone());
        let handle = pool.run(move || {
            blocking_wait(executor.spawn(child));
            seen.get()
        });
        pool.join();
        assert_eq!(ended(handle), 1);
    });
}

#[test]
fn a_join_waits_for_queued_tasks() {
    for workers in [1, 2] {
        model(move || {
            let (pool, writes) = (CpuThreadPool::new(workers), Tally::default());
            pool.spawn(writes.adding());
            pool.join();
            assert_eq!(writes.get(), 1);
        });
    }
}

#[test]
fn a_join_waits_for_a_task_that_another_thread_wakes() {
    model_with_preemptions(1, || {
        let (pool, (promise, value)) = (CpuThreadPool::new(1), promise());
        let handle = pool.spawn(value);
        race(move || assert!(promise.set_value(Tally::one()).is_ok()), || pool.join());
        assert_eq!(ended(handle).get(), 1);
    });
}

#[test]
fn a_join_cancels_a_task_that_nothing_can_wake() {
    model(|| {
        let pool = CpuThreadPool::new(1);
        let handle = pool.spawn(pending::<()>());
        pool.join();
        assert_eq!(unless_cancelled(handle), None);
    });
}

#[test]
fn a_submission_during_a_shutdown_runs_or_is_cancelled() {
    model(|| {
        let (pool, runs) = (CpuThreadPool::new(1), Tally::default());
        let (executor, late) = (pool.executor(), runs.adding());
        let (handle, runs_at_close) = race(
            move || executor.spawn(late),
            || {
                pool.shutdown();
                runs.get()
            },
        );
        assert_eq!(unless_cancelled(handle).is_some(), runs_at_close == 1);
    });
}

#[test]
fn a_pool_that_its_own_task_drops_closes() {
    model(|| {
        let pool = CpuThreadPool::new(1);
        let executor = pool.executor();
        // Loom reports a deadlock if the worker stays asleep.
        assert!(blocking_wait(executor.spawn(async { drop(pool) }).await_try()).is_ok());
    });
}

#[test]
fn a_worker_that_is_added_during_a_join_exits_too() {
    model_with_preemptions(1, || {
        let pool = CpuThreadPool::new(1);
        let resizer = pool.clone();
        race(move || resizer.resize(2).is_ok(), || pool.join());
        assert_eq!(pool.stats().running, 0);
    });
}

#[test]
fn a_join_hears_of_a_task_that_ends_on_a_thread_that_is_not_the_pools() {
    model_with_preemptions(1, || {
        let (pool, gate) = (CpuThreadPool::new(1), Gate::default());
        let handle = ExecutorRef::new(&Submitter(pool.executor().roster())).spawn(gate.passed());
        run_queued();
        let key = gate.key();
        race(|| key.open(), || pool.join());
        ended(handle);
    });
}

#[test]
fn block_on_returns_only_after_its_future_has_let_go_of_what_it_borrows() {
    model_with_preemptions(1, || {
        let (pool, writes) = (CpuThreadPool::new(1), Tally::default());
        let (closer, borrowed) = (pool.clone(), &writes);
        let blocks = || pool.block_on(async { borrowed.adding().await });
        let ((), (has_run, seen)) = race(
            move || closer.shutdown(),
            || (catch_unwind(AssertUnwindSafe(blocks)).is_ok(), writes.get()),
        );
        assert_eq!(seen, u32::from(has_run));
    });
}
