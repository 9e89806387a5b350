//! Cancellation against a task's start, its end, and the work beneath it.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use cotask::{CancellationToken, JobState, Task, TaskExt, is_cancelled, model};
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::AcqRel;

use crate::probes::{Gate, Tally};
use crate::threads::{
    ThreadPerRunnable, ended, executor, queued, race, run_queued, suspended, take_runnable,
    unless_cancelled, wait,
};

#[test]
fn a_task_runs_or_is_cancelled_before_it_starts() {
    model(|| {
        let (runs, drops) = (Tally::default(), Tally::default());
        let (handle, step) = queued(drops.on_drop_of(runs.adding()));
        let job = handle.job();
        race(|| step.run(), || job.cancel());
        assert_eq!(unless_cancelled(handle).is_some(), runs.get() == 1);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_task_that_is_suspending_is_cancelled() {
    model(|| {
        let drops = Tally::default();
        let (handle, step) = queued(drops.on_drop_of(pending::<()>()));
        race(
            || step.run(),
            || {
                handle.job().cancel();
                assert!(wait(handle.await_try()).unwrap_err().is_cancelled());
                assert_eq!(drops.get(), 1);
            },
        );
    });
}

#[test]
fn a_value_beats_a_cancel() {
    model(|| {
        let (gate, runs) = (Gate::default(), Tally::default());
        let (passed, run) = (gate.passed(), runs.adding());
        let handle = suspended(async {
            passed.await;
            run.await;
        });
        let (key, job) = (gate.key(), handle.job());
        race(|| key.open(), || job.cancel());
        assert_eq!(unless_cancelled(handle).is_some(), runs.get() == 1);
    });
}

#[test]
fn a_running_task_that_finds_itself_cancelled_sees_what_the_canceller_wrote() {
    model(|| {
        let writes = Tally::default();
        let seen = writes.clone();
        let (handle, step) = queued(async move { !is_cancelled() || seen.get() == 1 });
        let job = handle.job();
        race(
            || step.run(),
            || {
                writes.add();
                job.cancel();
            },
        );
        assert_ne!(unless_cancelled(handle), Some(false));
    });
}

#[test]
fn a_cancel_reaches_a_child_that_is_being_scheduled() {
    model(|| {
        let drops = Tally::default();
        let child = drops.on_drop_of(pending::<()>()).schedule_on(&executor());
        let (handle, step) = queued(child);
        let job = handle.job();
        race(|| step.run(), || job.cancel());
        assert_eq!((job.state(), drops.get()), (JobState::Cancelled, 1));
    });
}

#[test]
fn a_childs_value_reaches_a_parent_that_is_being_cancelled() {
    model(|| {
        let runs = Tally::default();
        let (handle, step) = queued(runs.adding().schedule_on(&executor()));
        step.run();
        let (child_step, job) = (take_runnable(), handle.job());
        race(|| child_step.run(), || job.cancel());
        assert_eq!(unless_cancelled(handle).is_some(), runs.get() == 1);
    });
}

#[test]
fn a_token_stops_a_future_that_is_suspending() {
    model(|| {
        let token = CancellationToken::new();
        let stoppable = pending::<()>().with_cancellation(token.clone());
        race(move || token.cancel(), || assert!(wait(stoppable).is_err()));
    });
}

#[test]
fn a_token_stops_a_child_that_is_being_scheduled() {
    model(|| {
        let (token, drops) = (CancellationToken::new(), Tally::default());
        let child = drops.on_drop_of(pending::<()>()).schedule_on(&executor());
        let seen = drops.clone();
        let stoppable = child.with_cancellation(token.clone());
        let (handle, step) = queued(async move { (stoppable.await.is_err(), seen.get()) });
        race(move || token.cancel(), || step.run());
        assert_eq!(ended(handle), (true, 1));
    });
}

/// Polls `future` only after it has been woken, as `FuturesUnordered` does.
async fn only_when_woken<F: Future>(future: F) -> F::Output {
    struct Due(AtomicBool, Waker);

    impl Wake for Due {
        fn wake(self: Arc<Self>) {
            self.0.swap(true, AcqRel);
            self.1.wake_by_ref();
        }
    }

    let outer = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let (mut future, due) = (pin!(future), Arc::new(Due(AtomicBool::new(true), outer)));
    let waker = Waker::from(due.clone());
    poll_fn(|_| match due.0.swap(false, AcqRel) {
        true => future.as_mut().poll(&mut Context::from_waker(&waker)),
        false => Poll::Pending,
    })
    .await
}

#[test]
fn a_childs_value_reaches_a_cancelled_parent_that_polls_only_what_is_woken() {
    model(|| {
        let token = CancellationToken::new();
        let canceller = token.clone();
        let child = Task::new(async move { canceller.cancel() }).schedule_on(&ThreadPerRunnable);
        assert_eq!(wait(only_when_woken(child).with_cancellation(token)), Ok(()));
    });
}

#[test]
fn a_token_reaches_a_future_that_never_suspends() {
    model(|| {
        let token = CancellationToken::new();
        let busy = async {
            while !is_cancelled() {
                loom::thread::yield_now();
            }
        };
        let busy = busy.with_cancellation(token.clone());
        // It may be cancelled before it starts. Loom fails the model if it spins for ever.
        race(move || token.cancel(), || ended(busy).is_ok());
    });
}

#[test]
fn a_value_that_has_been_collected_earns_a_cancelled_task_no_further_poll() {
    model(|| {
        let polls = Tally::default();
        let (child, count) = (Task::ready(()).schedule_on(&executor()), polls.adder());
        let (handle, step) = queued(async move {
            child.await;
            poll_fn(|_| {
                count();
                Poll::<()>::Pending
            })
            .await;
        });
        step.run();
        let child_step = take_runnable();
        let (_, job) = race(|| child_step.run(), || handle.job());
        job.cancel();
        run_queued();
        assert_eq!((job.state(), polls.get()), (JobState::Cancelled, 1));
    });
}

#[test]
fn a_token_only_flags_a_queued_child_and_whoever_drops_it_does_so_once() {
    model(|| {
        let (token, drops) = (CancellationToken::new(), Tally::default());
        let child = drops.on_drop_of(pending::<()>()).schedule_on(&executor());
        let (handle, step) = queued(child.with_cancellation(token.clone()));
        step.run();
        let child_step = take_runnable();
        token.cancel();
        assert_eq!(drops.get(), 0);
        race(|| child_step.run(), run_queued);
        assert_eq!((ended(handle).is_err(), drops.get()), (true, 1));
    });
}
