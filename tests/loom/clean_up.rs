//! Shields, `finally` and abandoned children, which a cancelled or finished task waits for.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::mpsc;

use cotask::{TaskExt, is_cancelled, model, promise};

use crate::probes::{Gate, Tally};
use crate::threads::{
    ended, executor, poll_once, queued, race, run_queued, suspended, take_runnable, wait,
};

#[test]
fn clean_up_runs_once_whether_the_body_ends_or_is_cancelled() {
    model(|| {
        let (gate, clean_ups) = (Gate::default(), Tally::default());
        let handle = suspended(gate.passed().finally(clean_ups.adding()));
        let (key, job) = (gate.key(), handle.job());
        race(|| key.open(), || job.cancel());
        ended(job.join());
        assert_eq!(clean_ups.get(), 1);
    });
}

#[test]
fn a_cancelled_task_waits_for_its_shield_and_takes_its_value() {
    model(|| {
        let (promise, value) = promise();
        let handle = suspended(value.shield());
        let job = handle.job();
        race(move || assert!(promise.set_value(Tally::one()).is_ok()), || job.cancel());
        assert_eq!(ended(handle).get(), 1);
    });
}

#[test]
fn a_task_outlasts_the_child_that_it_abandons() {
    model(|| {
        let (gate, drops) = (Gate::default(), Tally::default());
        let mut child = drops.on_drop_of(pending()).schedule_on(&executor());
        let passed = gate.passed();
        let (handle, step) = queued(async move {
            assert!(poll_once(&mut child).is_pending());
            passed.await;
        });
        step.run();
        let child_step = take_runnable();
        race(
            || child_step.run(),
            || {
                gate.key().open();
                run_queued();
                wait(handle);
                assert_eq!(drops.get(), 1);
            },
        );
    });
}

#[test]
fn a_future_that_is_polled_for_its_shields_value_finds_itself_cancelled() {
    model(|| {
        let ((promise, value), stop) = (promise(), Gate::default());
        let body = async {
            value.shield().await;
            is_cancelled()
        };
        let handle = suspended(body.cancel_on(stop.passed()));
        stop.key().open();
        let step = take_runnable();
        race(move || promise.set_value(()).unwrap(), || step.run());
        assert_eq!(ended(handle), Ok(true));
    });
}

#[test]
fn a_shield_that_changes_hands_as_its_first_task_is_cancelled_still_finishes() {
    model(|| {
        let ((promise, value), ends) = (promise(), Tally::default());
        let (end, (sender, receiver)) = (ends.adding(), mpsc::channel());
        let mut shield = async {
            value.await;
            end.await;
        }
        .shield();
        let first = suspended(async move {
            assert!(poll_once(&mut shield).is_pending());
            sender.send(shield).unwrap();
            pending::<()>().await;
        });
        let mut shield = receiver.try_recv().unwrap();
        let (second, step) = queued(async move { poll_once(&mut shield).is_pending() });
        let job = first.job();
        race(|| step.run(), || job.cancel());
        promise.set_value(()).unwrap();
        run_queued();
        ended(job.join());
        assert_eq!((ended(second), ends.get()), (true, 1));
    });
}

#[test]
fn clean_up_that_starts_as_a_cancelled_task_takes_a_value_is_waited_for() {
    model(|| {
        let ((promise, value), (late_promise, late_value)) = (promise::<()>(), promise::<()>());
        let (mut first, mut is_first_poll) = (value.shield(), true);
        let mut late = async {}.finally(late_value);
        let handle = suspended(async move {
            poll_fn(|cx| {
                assert!(std::mem::take(&mut is_first_poll) || poll_once(&mut late).is_pending());
                Pin::new(&mut first).poll(cx)
            })
            .await;
            late.await;
        });
        let job = handle.job();
        race(move || promise.set_value(()).unwrap(), || job.cancel());
        assert!(!handle.is_ready());
        late_promise.set_value(()).unwrap();
        run_queued();
        ended(job.join());
    });
}
