//! A task's end against its handles.

use std::sync::Arc;

use cotask::{JobState, is_cancelled, model};

use crate::probes::{Gate, Tally};
use crate::threads::{
    poll_once, queued, race, run_queued, spawn, suspended, unless_cancelled, wait,
};

#[test]
fn an_await_receives_the_result() {
    model(|| {
        let (handle, step) = queued(async { Tally::one() });
        race(|| step.run(), || assert_eq!(wait(handle).get(), 1));
    });
}

#[test]
fn an_await_that_changes_its_waker_is_woken_through_the_new_one() {
    model(|| {
        let (mut handle, step) = queued(async { Tally::one() });
        assert!(poll_once(&mut handle).is_pending());
        race(|| step.run(), || assert_eq!(wait(handle).get(), 1));
    });
}

#[test]
fn a_handle_that_is_ready_shows_what_the_task_wrote() {
    model(|| {
        let writes = Tally::default();
        let (handle, step) = queued(writes.adding());
        race(|| step.run(), || assert!(!handle.is_ready() || writes.get() == 1));
    });
}

#[test]
fn a_result_is_dropped_once_if_its_handle_goes() {
    for has_waited in [false, true] {
        model(move || {
            let drops = Tally::default();
            let (result, gate) = (drops.on_drop(), Gate::default());
            let passed = gate.passed();
            let mut handle = suspended(async {
                passed.await;
                result
            });
            // It keeps the task's memory, which must not keep the result.
            let key = gate.key();
            let _stale = key.waker();
            assert!(!has_waited || poll_once(&mut handle).is_pending());
            race(|| key.open(), || drop(handle));
            assert_eq!(drops.get(), 1);
        });
    }
}

#[test]
fn a_job_that_is_made_as_the_task_ends_can_be_joined() {
    model(|| {
        let writes = Tally::default();
        let (handle, step) = queued(writes.adding());
        race(
            || step.run(),
            || {
                let job = handle.job();
                drop(handle);
                wait(job.join());
                assert_eq!((job.state(), writes.get()), (JobState::Completed, 1));
            },
        );
    });
}

#[test]
fn a_job_has_completed_once_its_result_is_out() {
    model(|| {
        let (handle, step) = queued(async {});
        let job = handle.job();
        race(
            || step.run(),
            || {
                wait(handle);
                assert_eq!(job.state(), JobState::Completed);
            },
        );
    });
}

#[test]
fn two_threads_that_ask_for_the_job_get_the_same() {
    model(|| {
        let (handle, step) = queued(async {});
        let handle = Arc::new(handle);
        let shared = handle.clone();
        let (there, here) = race(
            move || shared.job(),
            || {
                let job = handle.job();
                job.cancel();
                job
            },
        );
        step.run();
        assert_eq!(there, here);
        assert_eq!(unless_cancelled(Arc::into_inner(handle).unwrap()), None);
    });
}

#[test]
fn a_job_that_the_task_makes_itself_keeps_it_waiting_for_a_cancel() {
    model(|| {
        let (handle, step) = queued(async {
            _ = is_cancelled();
            std::future::pending::<()>().await;
        });
        let (_, job) = race(|| step.run(), || handle.job());
        drop(handle);
        run_queued();
        assert_eq!(job.state(), JobState::Active);
        job.cancel();
        run_queued();
        assert_eq!(job.state(), JobState::Cancelled);
    });
}

#[test]
fn every_waiter_of_a_shared_result_receives_it() {
    model(|| {
        let (handle, step) = queued(async { Tally::one() });
        let first = handle.shared();
        let second = first.clone();
        race(
            || assert_eq!(wait(first).get(), 1),
            || {
                step.run();
                assert_eq!(wait(second).get(), 1);
            },
        );
    });
}

#[test]
fn a_job_that_has_completed_shows_every_thread_what_the_task_wrote() {
    model(|| {
        let writes = Tally::default();
        let (handle, step) = queued(writes.adding());
        let handle = Arc::new(handle);
        let shared = handle.clone();
        let runner = spawn(|| step.run());
        race(
            move || shared.job(),
            || assert!(handle.job().state() != JobState::Completed || writes.get() == 1),
        );
        runner.join().unwrap();
    });
}

#[test]
fn the_state_of_a_job_alone_shows_what_the_task_wrote() {
    model(|| {
        let writes = Tally::default();
        let (handle, step) = queued(writes.adding());
        let job = handle.job();
        race(|| step.run(), || assert!(job.state() != JobState::Completed || writes.get() == 1));
    });
}

#[test]
fn a_late_cancel_does_not_change_how_a_job_ended() {
    model(|| {
        let (handle, step) = queued(async {});
        let job = handle.job();
        let observer = job.clone();
        let (seen, ()) = race(
            move || {
                step.run();
                wait(observer.join());
                observer.state()
            },
            || job.cancel(),
        );
        assert_eq!(job.state(), seen);
    });
}
