//! Deadlocks, wakes from other threads, and dropping a manual executor.

use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Poll, Waker};
use std::time::Duration;

use cotask::{
    CancellationToken, CpuThreadPool, ManualExecutor, SemiFuture, SerialExecutor, Task, TaskExt,
    blocking_wait, collect_all, promise, scope, sleep, yield_now,
};

use crate::support::{Reported, watchdog};
use crate::{HOUR, Log, then};

fn impatient() -> ManualExecutor {
    ManualExecutor::seeded(5).with_patience(Duration::ZERO)
}

fn wait_for_fork(fork: SemiFuture<()>) -> Task<()> {
    Task::new(async { _ = fork.await_try().await })
}

fn wait_for_knife(knife: SemiFuture<()>) -> Task<()> {
    Task::new(async { _ = knife.await_try().await })
}

/// Each of two children hands over its tool only once it has the other's.
fn dine() -> Task<()> {
    Task::new(async {
        let ((give_fork, fork), (give_knife, knife)) = (promise(), promise());
        scope(|table| async move {
            table.launch(then(wait_for_fork(fork), async move { _ = give_knife.set_value(()) }));
            table.launch(then(wait_for_knife(knife), async move { _ = give_fork.set_value(()) }));
        })
        .await;
    })
}

#[test]
fn a_deadlock_names_every_stuck_task_even_on_a_serial_executor() {
    watchdog(|| {
        let executor = impatient();
        for place in [executor.executor(), SerialExecutor::new(&executor).executor()] {
            let dinner = place.spawn(dine());
            let deadlock = executor.try_block_on(dinner.job().join()).unwrap_err();
            for function in ["::wait_for_fork", "::wait_for_knife", "::dine"] {
                let mut stuck = deadlock.backtraces().iter().flat_map(|trace| trace.functions());
                assert!(stuck.any(|name| name.contains(function)), "no {function} in {deadlock}");
            }
            dinner.job().cancel();
            executor.drain();
            assert!(dinner.is_ready());
        }
    });
}

#[test]
fn block_on_panics_with_the_seed_and_the_backtraces() {
    watchdog(|| {
        let payload = catch_unwind(AssertUnwindSafe(|| impatient().block_on(dine()))).unwrap_err();
        let message = payload.downcast::<String>().unwrap();
        assert!(message.starts_with("with seed 5: deadlock"), "{message}");
        assert!(message.contains("wait_for_fork"), "{message}");
    });
}

#[test]
fn a_task_that_waits_for_another_thread_is_not_a_deadlock() {
    watchdog(|| {
        let (pool, executor) = (CpuThreadPool::new(1), ManualExecutor::new().with_patience(HOUR));
        let slow = Task::new(async { sleep(Duration::from_millis(20)).await }).schedule_on(&pool);
        assert!(executor.try_block_on(slow).is_ok());
        assert_eq!(executor.elapsed(), Duration::ZERO);
    });
}

#[test]
fn a_drop_runs_what_is_queued() {
    let (executor, log) = (ManualExecutor::new(), Log::new());
    executor.spawn(then(yield_now(), log.record("ran")));
    drop(executor.clone());
    assert_eq!(log.take(), [""; 0]);
    drop(executor);
    assert_eq!(log.take(), ["ran"]);
}

#[test]
fn a_drop_cancels_suspended_tasks_and_runs_clean_up_that_sleeps() {
    watchdog(|| {
        let (executor, log) = (ManualExecutor::new(), Log::new());
        let work = then(sleep(HOUR), log.record("woke"));
        let task = executor.spawn(work.finally(then(sleep(HOUR), log.record("cleaned"))));
        drop(executor);
        assert_eq!(log.take(), ["cleaned"]);
        assert!(blocking_wait(task.await_try()).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_drop_during_a_panic_starts_nothing() {
    let log = Log::new();
    let failed = catch_unwind(AssertUnwindSafe(|| {
        let executor = ManualExecutor::new();
        executor.spawn(log.record("ran"));
        panic!("a test has failed");
    }));
    assert!(failed.is_err());
    assert_eq!(log.take(), [""; 0]);
}

#[test]
fn clean_up_that_is_stuck_at_the_drop_is_reported_and_can_still_end() {
    fn wait_for_spoon(spoon: SemiFuture<()>) -> Task<()> {
        Task::new(async { _ = spoon.await_try().await })
    }
    watchdog(|| {
        let reported = Reported::containing("wait_for_spoon");
        let (executor, log, (give_spoon, spoon)) = (impatient(), Log::new(), promise());
        let clean_up = then(wait_for_spoon(spoon), then(sleep(HOUR), log.record("cleaned")));
        let task = executor.spawn(pending::<()>().finally(clean_up));
        drop(executor);
        assert_eq!(reported.so_far().len(), 1);
        give_spoon.set_value(()).unwrap();
        assert!(blocking_wait(task.await_try()).unwrap_err().is_cancelled());
        assert_eq!(log.take(), ["cleaned"]);
    });
}

#[test]
fn work_that_is_sent_after_the_drop_is_cancelled() {
    watchdog(|| {
        let gone = ManualExecutor::new().executor();
        assert!(blocking_wait(gone.spawn(async {}).await_try()).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_deadlock_names_a_child_that_is_stuck_in_a_collect() {
    watchdog(|| {
        let (_give_fork, fork) = promise();
        let deadlock = impatient().try_block_on(collect_all([wait_for_fork(fork)])).unwrap_err();
        assert!(deadlock.to_string().contains("::wait_for_fork"), "{deadlock}");
    });
}

#[test]
fn a_deadlock_is_reported_although_the_look_at_it_sets_off_a_task_that_had_lost_its_wake() {
    watchdog(|| {
        let (executor, token) =
            (ManualExecutor::new().with_patience(Duration::ZERO), CancellationToken::new());
        let mut kept = None;
        let loses_its_wake = poll_fn(move |cx| {
            // The first poll keeps the waker and never uses it. Each later one yields.
            kept.replace(cx.waker().clone()).into_iter().for_each(Waker::wake);
            Poll::<()>::Pending
        });
        assert!(executor.try_block_on(loses_its_wake.with_cancellation(token.clone())).is_err());
        token.cancel();
    });
}

#[test]
fn a_drop_cancels_the_task_that_is_left_whichever_of_its_neighbours_have_ended() {
    watchdog(|| {
        for left in 0..3 {
            let executor = ManualExecutor::new();
            let tasks = [0, 1, 2].map(|_| executor.spawn(pending::<()>()));
            executor.drain();
            (0..3).rev().filter(|&index| index != left).for_each(|index| {
                tasks[index].job().cancel();
                executor.drain();
            });
            drop(executor);
            assert!(tasks.iter().all(SemiFuture::is_ready));
        }
    });
}
