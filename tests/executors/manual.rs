//! Running a manual executor's runnables.

use std::sync::mpsc;
use std::thread;

use cotask::{
    CpuThreadPool, ManualExecutor, Task, TaskExt, blocking_wait, current_executor, promise, scope,
    yield_now,
};

use crate::support::watchdog;
use crate::{Log, then};

/// An executor with two tasks of two steps each.
fn two_tasks() -> (ManualExecutor, Log<&'static str>) {
    let (executor, log) = (ManualExecutor::new(), Log::new());
    for [first, second] in [["a1", "a2"], ["b1", "b2"]] {
        executor.spawn(then(log.record(first), then(yield_now(), log.record(second))));
    }
    (executor, log)
}

#[test]
fn nothing_runs_until_it_is_told_to() {
    let (executor, log) = two_tasks();
    assert_eq!((executor.queued(), log.take()), (2, vec![]));
}

#[test]
fn step_runs_the_oldest_runnable_and_says_when_there_is_none() {
    let (executor, log) = two_tasks();
    for expected in ["a1", "b1", "a2", "b2"] {
        assert!(executor.step());
        assert_eq!(log.take(), [expected]);
    }
    assert!(!executor.step());
}

#[test]
fn run_leaves_the_runnables_that_were_queued_meanwhile() {
    let (executor, log) = two_tasks();
    assert_eq!((executor.run(), log.take()), (2, vec!["a1", "b1"]));
    assert_eq!(executor.queued(), 2);
}

#[test]
fn drain_runs_until_nothing_is_queued() {
    let (executor, log) = two_tasks();
    assert_eq!((executor.drain(), log.take()), (4, vec!["a1", "b1", "a2", "b2"]));
    assert_eq!(executor.drain(), 0);
}

#[test]
fn tasks_and_their_children_run_on_the_calling_thread() {
    let executor = ManualExecutor::new();
    let place = async { (thread::current().id(), current_executor()) };
    let child = executor.block_on(scope(|children| children.spawn(place)));
    assert_eq!(child, (thread::current().id(), Some(executor.clone().executor())));
}

#[test]
fn a_wake_only_queues_the_task() {
    let (executor, (sender, value)) = (ManualExecutor::new(), promise());
    let task = executor.spawn(value);
    executor.drain();
    sender.set_value(5).unwrap();
    assert!(!task.is_ready());
    assert_eq!((executor.drain(), blocking_wait(task)), (1, 5));
}

#[test]
fn block_on_returns_as_soon_as_its_own_task_has_ended() {
    let (executor, log) = two_tasks();
    executor.block_on(log.record("own"));
    assert_eq!(log.take(), ["a1", "b1", "own"]);
}

#[test]
fn block_on_rethrows_the_payload_and_the_executor_goes_on() {
    let executor = ManualExecutor::new();
    let failing =
        async { executor.block_on(Task::<()>::new(async { std::panic::panic_any(7_u8) })) };
    let error = blocking_wait(failing.await_try()).unwrap_err();
    assert_eq!(error.into_panic().downcast_ref(), Some(&7_u8));
    assert_eq!(executor.block_on(async { 1 }), 1);
}

#[test]
fn a_task_can_drive_its_own_executor() {
    let executor = ManualExecutor::new();
    let same = executor.clone();
    assert_eq!(executor.block_on(async move { same.block_on(async { 20 }) + 1 }), 21);
}

#[test]
fn a_blocking_wait_for_it_from_its_own_task_panics_with_the_reason() {
    watchdog(|| {
        let executor = ManualExecutor::new();
        let child = Task::ready(()).schedule_on(&executor);
        let error = executor.block_on(async { blocking_wait(child) }.await_try()).unwrap_err();
        assert!(error.to_string().contains("can never end"), "{error}");
    });
}

#[test]
fn a_task_of_another_executor_may_block_on_it() {
    watchdog(|| {
        let (executor, pool) = (ManualExecutor::new(), CpuThreadPool::new(1));
        let (task, (polled, was_polled)) = (executor.spawn(async { 4 }), mpsc::channel());
        let wait = async move { futures::join!(task, async { polled.send(()).unwrap() }).0 };
        let blocked = pool.run(|| blocking_wait(wait));
        was_polled.recv().unwrap();
        executor.drain();
        assert_eq!(blocking_wait(blocked), 4);
    });
}

#[test]
fn a_task_that_drives_it_may_have_one_task_await_another() {
    let executor = ManualExecutor::new();
    let same = executor.clone();
    let nested = async move { same.block_on(Task::ready(4).schedule_on(&same)) };
    assert_eq!(executor.block_on(nested), 4);
}
