//! `blocking_wait` inside a tokio runtime.

use cotask::{Task, TaskExt, TokioExecutor, blocking_wait, current_executor};
use futures::{StreamExt, stream};
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_blocking};

use crate::support::watchdog;
use crate::{MOMENT, current_thread, is_tokios_refusal, multi_thread, on_both_flavours};

/// Receives more queued messages than a tokio task's budget allows, and counts the polls that took.
fn drain_messages() -> usize {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    (0..1000).for_each(|number| sender.send(number).unwrap());
    drop(sender);
    let mut polls = 0;
    let messages = stream::poll_fn(|cx| {
        polls += 1;
        receiver.poll_recv(cx)
    });
    let received = blocking_wait(messages.count());
    assert!(polls < 1100, "the wait spun: {polls} polls");
    received
}

#[test]
fn it_outlasts_the_cooperative_budget_in_a_task_and_in_block_on() {
    watchdog(|| {
        let runtime = multi_thread();
        assert_eq!(runtime.block_on(runtime.spawn(async { drain_messages() })).unwrap(), 1000);
        assert_eq!(runtime.block_on(async { drain_messages() }), 1000);
    });
}

#[test]
fn the_only_worker_can_wait_for_the_timers_and_tasks_of_its_runtime() {
    watchdog(|| {
        let runtime = multi_thread();
        let blocked = runtime.spawn(async {
            blocking_wait(tokio::time::sleep(MOMENT));
            let nested = Task::new(async { blocking_wait(tokio::spawn(async { 4 })).unwrap() });
            blocking_wait(nested.schedule_on(&TokioExecutor::current()))
        });
        assert_eq!(runtime.block_on(blocked).unwrap(), 4);
    });
}

#[test]
fn it_refuses_to_block_a_current_thread_runtime() {
    watchdog(|| {
        let error = current_thread().block_on(async { drain_messages() }.await_try()).unwrap_err();
        assert!(error.to_string().contains("only thread of a current-thread"), "{error}");
    });
}

#[test]
fn it_refuses_to_block_a_local_set() {
    watchdog(|| {
        let blocked = async { drain_messages() }.await_try();
        let error = LocalSet::new().block_on(&multi_thread(), blocked).unwrap_err();
        assert!(is_tokios_refusal(&error.to_string()), "{error}");
    });
}

#[test]
fn it_works_in_spawn_blocking() {
    on_both_flavours(|| async { assert_eq!(spawn_blocking(drain_messages).await.unwrap(), 1000) });
}

#[test]
fn it_works_on_a_thread_that_has_only_entered_a_runtime() {
    watchdog(|| {
        for runtime in [current_thread(), multi_thread()] {
            let _entered = runtime.enter();
            assert_eq!(drain_messages(), 1000);
        }
    });
}

#[test]
fn the_only_worker_can_wait_for_what_a_future_that_ended_at_once_has_started() {
    watchdog(|| {
        let runtime = multi_thread();
        let blocked = runtime.spawn(async {
            let start = async { [current_executor().unwrap().spawn(tokio::spawn(async { 4 }))] };
            let [started] = blocking_wait(start);
            started.await.unwrap()
        });
        assert_eq!(runtime.block_on(blocked).unwrap(), 4);
    });
}
