//! A stopping executor's roster against tasks that suspend and end.

use std::future::{pending, poll_fn};
use std::sync::Arc;
use std::task::Poll;

use cotask::{ExecutorRef, Roster, SemiFuture, TaskExt, current_executor, is_cancelled, model};

use crate::probes::{Gate, Tally};
use crate::threads::{Submitter, ended, race, run_queued, take_runnable, unless_cancelled, wait};

fn listed(future: impl Future<Output = ()> + Send + 'static) -> (Arc<Roster>, SemiFuture<()>) {
    let roster = Arc::<Roster>::default();
    (roster.clone(), ExecutorRef::new(&Submitter(Some(roster))).spawn(future))
}

fn drain(roster: &Roster) {
    let mut is_first_poll = true;
    wait(poll_fn(|cx| {
        if std::mem::take(&mut is_first_poll) {
            roster.drain(cx.waker().clone());
        }
        if roster.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    }));
}

#[test]
fn a_drain_hears_of_the_last_task_to_end() {
    model(|| {
        let gate = Gate::default();
        let (roster, handle) = listed(gate.passed());
        run_queued();
        let key = gate.key();
        race(|| key.open(), || drain(&roster));
        ended(handle);
    });
}

#[test]
fn a_drain_cancels_a_task_that_suspends_with_no_waker() {
    model(|| {
        let (roster, handle) = listed(pending());
        let step = take_runnable();
        race(|| step.run(), || drain(&roster));
        assert_eq!(unless_cancelled(handle), None);
    });
}

#[test]
fn a_drain_cancels_a_task_that_loses_its_last_waker() {
    model(|| {
        let (gate, drops) = (Gate::default(), Tally::default());
        let (roster, handle) = listed(drops.on_drop_of(gate.passed()));
        run_queued();
        let key = gate.key();
        race(
            || drop(key),
            || {
                drain(&roster);
                assert_eq!(drops.get(), 1);
            },
        );
        assert_eq!(unless_cancelled(handle), None);
    });
}

#[test]
fn cancel_all_reaches_a_task_that_is_suspending() {
    model(|| {
        let (roster, handle) = listed(pending());
        let step = take_runnable();
        race(|| step.run(), || roster.cancel_all());
        assert_eq!(unless_cancelled(handle), None);
    });
}

#[test]
fn cancel_all_reaches_a_task_that_only_asks() {
    model(|| {
        let (roster, handle) = listed(async {
            while !is_cancelled() {
                loom::thread::yield_now();
            }
        });
        let step = take_runnable();
        race(|| step.run(), || roster.cancel_all());
        assert!(handle.is_ready());
    });
}

#[test]
fn cancel_all_reaches_a_task_that_clean_up_starts() {
    model(|| {
        let runs = Tally::default();
        let late = runs.adding();
        let start_late = async { drop(current_executor().unwrap().spawn(late)) };
        let (roster, handle) = listed(pending().finally(start_late));
        let step = take_runnable();
        race(|| step.run(), || roster.cancel_all());
        assert_eq!((unless_cancelled(handle), runs.get()), (None, 0));
    });
}
