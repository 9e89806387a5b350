//! A started task against its wakers.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;

use cotask::{Task, model, yield_now};

use crate::probes::{Gate, Tally};
use crate::threads::{ended, executor, race, run_queued, suspended, take_runnable};

#[test]
fn a_wake_during_a_poll_brings_another_that_sees_its_writes() {
    model(|| {
        let gate = Gate::default();
        let handle = suspended(gate.passed());
        let key = gate.key();
        let waker = key.waker();
        race(|| key.open(), || waker.wake());
        ended(handle);
    });
}

#[test]
fn a_second_wake_is_not_lost_in_the_first() {
    model(|| {
        let gate = Gate::default();
        let handle = suspended(gate.passed());
        let key = gate.key();
        key.waker().wake();
        key.waker().wake();
        race(|| key.open(), run_queued);
        ended(handle);
    });
}

#[test]
fn a_task_that_yields_while_it_is_woken_runs_once_at_a_time() {
    model(|| {
        let gate = Gate::default();
        let passed = gate.passed();
        let handle = suspended(async {
            passed.await;
            let steps = Tally::one();
            yield_now().await;
            steps.add();
            steps
        });
        let key = gate.key();
        let again = key.clone();
        race(|| key.open(), || again.open());
        assert_eq!(ended(handle).get(), 2);
    });
}

#[test]
fn a_deep_frame_is_woken_from_another_thread() {
    fn descend(depth: u32, gate: Gate) -> Task<Tally> {
        Task::new(async move {
            if depth == 0 {
                gate.passed().await;
                return Tally::default();
            }
            let levels = descend(depth - 1, gate).await;
            levels.add();
            levels
        })
    }

    model(|| {
        let gate = Gate::default();
        let handle = suspended(descend(36, gate.clone()));
        let key = gate.key();
        let waker = key.waker();
        race(|| key.open(), || waker.wake());
        assert_eq!(ended(handle).get(), 36);
    });
}

#[test]
fn a_child_that_ends_resumes_a_parent_that_is_suspending() {
    model(|| {
        let executor = executor();
        let child = executor.spawn(async { Tally::one() });
        let child_step = take_runnable();
        let parent = executor.spawn(async { child.await.get() });
        race(|| child_step.run(), run_queued);
        assert_eq!(ended(parent), 1);
    });
}

#[test]
fn a_task_is_dropped_by_the_later_of_its_last_waker_and_its_handle() {
    model(|| {
        let (gate, drops) = (Gate::default(), Tally::default());
        let handle = suspended(drops.on_drop_of(gate.passed()));
        let waker = gate.key().waker();
        race(|| drop(waker), || drop(handle));
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_detached_task_that_loses_its_last_waker_during_a_poll_is_dropped() {
    model(|| {
        let (gate, drops) = (Gate::default(), Tally::default());
        drop(suspended(drops.on_drop_of(gate.passed())));
        let waker = gate.key().waker();
        waker.wake_by_ref();
        race(|| drop(waker), run_queued);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn stale_wakers_free_a_task_that_ends_meanwhile() {
    model(|| {
        let (gate, drops) = (Gate::default(), Tally::default());
        let (passed, result) = (gate.passed(), drops.on_drop());
        drop(suspended(async {
            passed.await;
            result
        }));
        let key = gate.key();
        let stale = key.waker();
        race(move || stale.wake_by_ref(), || key.open());
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_child_that_ends_frees_a_parent_that_has_stopped_waiting() {
    model(|| {
        let (executor, drops) = (executor(), Tally::default());
        let result = drops.on_drop();
        let mut child = executor.spawn(async { result });
        let child_step = take_runnable();
        executor.spawn(poll_fn(move |cx| Poll::Ready(Pin::new(&mut child).poll(cx))));
        race(|| child_step.run(), run_queued);
        assert_eq!(drops.get(), 1);
    });
}
