//! A scope against its children.

use std::future::pending;
use std::pin::pin;

use cotask::{AsyncScope, JobState, ScopedTask, Task, bracket, model, scope, try_scope};

use crate::probes::{Gate, Tally};
use crate::threads::{
    ended, executor, poll_once, queued, race, run_queued, spawn, suspended, take_runnable, wait,
};

#[test]
fn the_last_child_ends_the_scope() {
    model(|| {
        let (gate, writes) = (Gate::default(), Tally::default());
        let (passed, child) = (gate.passed(), writes.adding());
        let (handle, step) = queued(async move {
            scope(|s| async move {
                s.launch(child);
                passed.await;
            })
            .await;
            writes.get()
        });
        step.run();
        let child_step = take_runnable();
        race(|| child_step.run(), || gate.key().open());
        assert_eq!(ended(handle), 1);
    });
}

#[test]
fn a_join_sees_what_both_of_the_last_children_wrote() {
    model(|| {
        let scope = AsyncScope::new().on(&executor());
        let writes = [Tally::default(), Tally::default()];
        let [first, second] = writes.each_ref().map(|writes| {
            scope.launch(writes.adding());
            take_runnable()
        });
        race(
            || first.run(),
            || {
                second.run();
                wait(scope.join());
                assert_eq!(writes.map(|writes| writes.get()), [1, 1]);
            },
        );
    });
}

#[test]
fn a_child_that_is_launched_during_a_cancel_is_cancelled() {
    model(|| {
        let scope = AsyncScope::new().on(&executor());
        let whole = scope.job();
        let (_, child) = race(move || whole.cancel(), || scope.launch(pending::<()>()));
        assert_eq!(child.state(), JobState::Cancelled);
    });
}

#[test]
fn a_child_that_is_launched_during_a_join_is_waited_for_or_never_runs() {
    model(|| {
        let (scope, runs) = (AsyncScope::new().on(&executor()), Tally::default());
        let (launcher, child) = ((*scope).clone(), runs.adding());
        let (job, runs_at_join) = race(
            move || launcher.launch(child),
            || {
                wait(scope.join());
                runs.get()
            },
        );
        let expected = if runs_at_join == 1 { JobState::Completed } else { JobState::Cancelled };
        assert_eq!((job.state(), runs.get()), (expected, runs_at_join));
    });
}

#[test]
fn a_lazy_child_that_is_started_during_a_join_is_waited_for_or_never_runs() {
    model(|| {
        let (scope, runs) = (AsyncScope::new().on(&executor()), Tally::default());
        let job = scope.launch_lazy(runs.adding());
        let starter = job.clone();
        let (_, runs_at_join) = race(
            move || starter.start(),
            || {
                wait(scope.join());
                runs.get()
            },
        );
        ended(job.join());
        assert_eq!(runs.get(), runs_at_join);
    });
}

#[test]
fn a_lazy_child_is_started_once() {
    model(|| {
        let (scope, runs) = (AsyncScope::new().on(&executor()), Tally::default());
        let job = scope.launch_lazy(runs.adding());
        let other = job.clone();
        let (there, here) = race(move || other.start(), || job.start());
        assert_ne!(there, here);
        assert_eq!(runs.get(), 1);
    });
}

#[test]
fn a_lazy_child_that_is_started_during_its_cancel_ends() {
    model(|| {
        let (scope, drops) = (AsyncScope::new().on(&executor()), Tally::default());
        let job = scope.launch_lazy(drops.on_drop_of(pending::<()>()));
        let starter = job.clone();
        let ((before, has_started), ()) =
            race(move || (starter.state(), starter.start()), || job.cancel());
        assert!(before == JobState::New || !has_started);
        ended(scope.join());
        assert_eq!((job.state(), drops.get()), (JobState::Cancelled, 1));
    });
}

#[test]
fn a_childs_error_stops_a_body_that_is_suspending() {
    model(|| {
        let gate = Gate::default();
        let passed = gate.passed();
        let (handle, step) = queued(try_scope(|s| async move {
            s.launch(async { Err::<(), _>(Tally::one()) });
            passed.await;
            pending::<Result<(), Tally>>().await
        }));
        step.run();
        let child_step = take_runnable();
        race(|| child_step.run(), || gate.key().open());
        assert_eq!(ended(handle).unwrap_err().get(), 1);
    });
}

#[test]
fn a_childs_error_stops_a_body_that_is_suspending_for_the_first_time() {
    model(|| {
        let failed = executor().spawn(try_scope(|s| async move {
            s.launch(async { Err::<(), _>(7) });
            let child_step = take_runnable();
            spawn(|| child_step.run());
            pending::<Result<(), u8>>().await
        }));
        assert_eq!(wait(failed), Err(7));
    });
}

#[test]
fn a_body_that_a_childs_error_stops_sees_what_the_child_wrote() {
    model(|| {
        let (gate, writes) = (Gate::default(), Tally::default());
        let (passed, child, body) = (gate.passed(), writes.adder(), writes.on_drop());
        let (handle, step) = queued(try_scope(|s| async move {
            let _body = body;
            s.launch(async move {
                child();
                Err::<(), _>(())
            });
            passed.await;
            pending::<Result<(), ()>>().await
        }));
        step.run();
        let child_step = take_runnable();
        race(|| child_step.run(), || gate.key().open());
        assert_eq!((ended(handle), writes.get()), (Err(()), 2));
    });
}

#[test]
fn a_cancelled_scope_waits_for_a_child_that_is_ending() {
    model(|| {
        let (gate, drops) = (Gate::default(), Tally::default());
        let child = drops.on_drop_of(gate.passed());
        let handle = suspended(scope(|s| async move { drop(s.launch(child)) }));
        let (key, job) = (gate.key(), handle.job());
        race(
            || key.open(),
            || {
                job.cancel();
                wait(job.join());
                assert_eq!(drops.get(), 1);
            },
        );
    });
}

#[test]
fn a_child_that_moves_to_another_job_as_it_ends_holds_up_neither() {
    model(|| {
        let mut child = Task::new(async { Tally::one() }).schedule_on(&executor());
        assert!(poll_once(&mut child).is_pending());
        let child_step = take_runnable();
        let parent = executor().spawn(child);
        race(|| child_step.run(), run_queued);
        assert_eq!(ended(parent).get(), 1);
    });
}

#[test]
fn a_bracket_that_is_cancelled_as_it_starts_is_released_once_before_its_scope_ends() {
    model(|| {
        let (server, releases) = (AsyncScope::new().on(&executor()), Tally::default());
        let release = releases.adding();
        let job = server.launch(bracket((), |()| ScopedTask::ready(()), |(), _| release));
        let step = take_runnable();
        race(|| step.run(), || job.cancel());
        ended(server.join());
        assert_eq!(releases.get(), 1);
    });
}

#[test]
fn a_scope_that_finds_its_children_ended_sees_what_they_wrote() {
    model(|| {
        let writes = Tally::default();
        let (write, seen) = (writes.adding(), writes.clone());
        let (handle, step) = queued(async move {
            let mut opened = pin!(scope(|s| async move { _ = s.launch(write) }));
            // With a waker that does nothing, only the state of the node orders the child's end.
            while poll_once(&mut opened).is_pending() {
                loom::thread::yield_now();
                cotask::yield_now().await;
            }
            seen.get()
        });
        step.run();
        let (child_step, step) = (take_runnable(), take_runnable());
        race(|| child_step.run(), || step.run());
        assert_eq!(ended(handle), 1);
    });
}
