//! How `blocking_wait` sleeps.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;

use cotask::{blocking_wait, current_executor, model, promise, scope};

use crate::probes::{Gate, Tally};
use crate::threads::{race, spawn, unless_cancelled};

/// Waits at a gate that a new thread opens.
async fn woken_from_afar() {
    let gate = Gate::default();
    let (mut passed, mut opener) = (pin!(gate.passed()), None);
    poll_fn(|cx| {
        let polled = passed.as_mut().poll(cx);
        opener.get_or_insert_with(|| {
            let key = gate.key();
            spawn(|| key.open())
        });
        polled
    })
    .await;
}

#[test]
fn a_wake_ends_the_sleep_and_the_next_poll_sees_its_writes() {
    model(|| blocking_wait(woken_from_afar()));
}

#[test]
fn a_late_wake_does_not_disturb_the_next_wait() {
    model(|| {
        blocking_wait(woken_from_afar());
        blocking_wait(woken_from_afar());
    });
}

#[test]
fn a_promised_value_arrives() {
    model(|| {
        let (promise, value) = promise();
        race(
            move || assert!(promise.set_value(Tally::one()).is_ok()),
            || assert_eq!(blocking_wait(value).get(), 1),
        );
    });
}

#[test]
fn a_child_on_the_blocked_thread_is_woken() {
    model(|| blocking_wait(scope(|s| async move { s.spawn(woken_from_afar()).await })));
}

#[test]
fn the_wait_outlasts_a_task_that_was_started_on_its_thread() {
    model(|| {
        let ends = Tally::default();
        blocking_wait(async {
            let end = ends.adding();
            current_executor().unwrap().spawn(async {
                woken_from_afar().await;
                end.await;
            });
        });
        assert_eq!(ends.get(), 1);
    });
}

#[test]
fn a_job_that_arrives_as_the_wait_ends_runs_or_is_cancelled() {
    model(|| {
        let runs = Tally::default();
        let late = runs.adding();
        let mut sender = None;
        blocking_wait(async {
            let executor = current_executor().unwrap();
            sender = Some(spawn(move || executor.spawn(late)));
        });
        let runs_at_return = runs.get();
        let result = unless_cancelled(sender.unwrap().join().unwrap());
        assert_eq!(result.is_some(), runs_at_return == 1);
    });
}

#[test]
fn the_wait_panics_when_its_last_waker_is_dropped() {
    model(|| {
        let stranded = poll_fn(|cx| {
            let waker = cx.waker().clone();
            spawn(|| drop(waker));
            Poll::<()>::Pending
        });
        let panic = catch_unwind(AssertUnwindSafe(|| blocking_wait(stranded))).unwrap_err();
        assert!(panic.downcast_ref::<&str>().unwrap().contains("nothing holds its waker"));
    });
}
