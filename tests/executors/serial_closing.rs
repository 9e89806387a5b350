//! A serial executor whose handle is dropped, or whose parent stops.

use std::future::pending;
use std::thread;

use cotask::{
    CpuThreadPool, ManualExecutor, SemiFuture, SerialExecutor, Task, TaskExt, blocking_wait,
    promise, yield_now,
};

use crate::serial::RacyCount;
use crate::support::{scaled, watchdog};
use crate::{Log, then};

fn is_cancelled<T>(task: SemiFuture<T>) -> bool {
    blocking_wait(task.await_try()).is_err_and(|error| error.is_cancelled())
}

/// Returns once every task that is queued now has run.
fn flush(serial: &SerialExecutor) {
    blocking_wait(serial.spawn(async {}));
}

#[test]
fn queued_work_runs_in_order_after_the_handle_is_dropped() {
    let (parent, log) = (ManualExecutor::new(), Log::new());
    let serial = SerialExecutor::new(&parent);
    (0..100).for_each(|n| drop(serial.spawn(log.record(n))));
    drop(serial);
    parent.drain();
    assert!(log.take().into_iter().eq(0..100));
}

#[test]
fn a_join_of_the_parent_waits_for_a_suspended_task() {
    watchdog(|| {
        let (pool, log, (release, released)) = (CpuThreadPool::new(2), Log::new(), promise());
        let serial = SerialExecutor::new(&pool);
        serial.spawn(then(released, log.record("ended")));
        flush(&serial);
        let joined = pool.join_async();
        flush(&serial);
        release.set_value(()).unwrap();
        blocking_wait(joined);
        assert_eq!(log.take(), ["ended"]);
    });
}

#[test]
fn a_shutdown_cancels_the_tasks_and_runs_their_clean_up_one_task_at_a_time() {
    watchdog(|| {
        let (pool, count) = (CpuThreadPool::new(4), RacyCount::default());
        let serial = SerialExecutor::new(&pool);
        let start = |_| serial.spawn(pending::<()>().finally(count.clone().add(10)));
        let tasks: Vec<_> = (0..20).map(start).collect();
        flush(&serial);
        pool.shutdown();
        assert_eq!(count.get(), 200);
        assert!(tasks.into_iter().all(is_cancelled));
    });
}

#[test]
fn clean_up_can_hop_to_the_executor_during_a_shutdown() {
    watchdog(|| {
        let (pool, log) = (CpuThreadPool::new(1), Log::new());
        let serial = SerialExecutor::new(&pool);
        let clean_up = Task::new(then(yield_now(), log.record("cleaned"))).schedule_on(&serial);
        pool.spawn(pending::<()>().finally(clean_up));
        flush(&serial);
        pool.shutdown();
        assert_eq!(log.take(), ["cleaned"]);
    });
}

#[test]
fn work_for_a_closed_parent_is_cancelled_and_never_runs() {
    watchdog(|| {
        let (pool, log) = (CpuThreadPool::new(1), Log::new());
        let outer = SerialExecutor::new(&pool);
        pool.join();
        for serial in [SerialExecutor::new(&outer), outer] {
            let tasks: Vec<_> = (0..100).map(|n| serial.spawn(log.record(n))).collect();
            assert!(tasks.into_iter().all(is_cancelled));
        }
        assert_eq!(log.take(), [0; 0]);
    });
}

#[test]
fn every_handle_resolves_when_submissions_race_with_a_shutdown() {
    watchdog(|| {
        for _ in 0..scaled(200) / 4 {
            let (pool, log) = (CpuThreadPool::new(2), Log::new());
            let serial = SerialExecutor::new(&pool);
            let tasks: Vec<_> = thread::scope(|threads| {
                threads.spawn(|| pool.shutdown());
                (0..100).map(|n| serial.spawn(log.record(n))).collect()
            });
            let outcomes = tasks.into_iter().map(is_cancelled).enumerate();
            let completed: Vec<_> = outcomes.filter_map(|(n, lost)| (!lost).then_some(n)).collect();
            assert_eq!(log.take(), completed);
        }
    });
}
