//! A `blocking_wait` behaves the same whatever other waits the thread has had, or is in.

use std::future::{pending, poll_fn};
use std::panic::catch_unwind;
use std::task::{Poll, Waker};

use cotask::{Exception, JobState, TaskExt, blocking_wait, current_executor, promise, yield_now};

use crate::support::tally::Tally;
use crate::support::watchdog;

/// Gives `test` a wait that leaves no trace, and ones that give away their waker, at once or later.
fn with_each_earlier_wait(test: fn(fn() -> Waker)) {
    async fn own_waker(yields: usize) -> Waker {
        for _ in 0..yields {
            yield_now().await;
        }
        poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
    }

    watchdog(move || test(|| blocking_wait(async { Waker::noop().clone() })));
    watchdog(move || test(|| blocking_wait(own_waker(0))));
    watchdog(move || test(|| blocking_wait(own_waker(1))));
}

#[test]
fn a_later_outermost_wait_still_runs_the_tasks_that_it_started() {
    with_each_earlier_wait(|earlier_wait| {
        earlier_wait();
        let [started] = blocking_wait(async { [current_executor().unwrap().spawn(async { 4 })] });
        assert_eq!(blocking_wait(started), 4);
    });
}

#[test]
fn a_later_nested_wait_still_leaves_its_tasks_to_the_outermost() {
    with_each_earlier_wait(|earlier_wait| {
        blocking_wait(async {
            earlier_wait();
            let (promise, value) = promise();
            let [started] = blocking_wait(async { [current_executor().unwrap().spawn(value)] });
            promise.set_value(4).unwrap();
            assert_eq!(started.await, 4);
        });
    });
}

#[test]
fn a_waker_that_is_kept_from_an_earlier_wait_does_not_hide_that_nothing_can_wake_the_next() {
    with_each_earlier_wait(|earlier_wait| {
        let _kept = earlier_wait();
        let refusal = catch_unwind(|| blocking_wait(pending::<()>())).unwrap_err();
        assert!(Exception::from_panic(refusal).to_string().contains("nothing holds its waker"));
    });
}

#[test]
fn a_nested_wait_outlasts_the_clean_up_that_its_future_abandoned() {
    watchdog(|| {
        blocking_wait(async {
            let cleaned = Tally::default();
            let same = cleaned.clone();
            let guarded = pending::<()>().finally(async move { _ = same.bump() });
            assert!(blocking_wait(async { futures::poll!(guarded) }).is_pending());
            assert_eq!(cleaned.get(), 1);
        });
    });
}

#[test]
fn each_wait_on_a_thread_stays_for_the_tasks_that_it_has_started() {
    watchdog(|| {
        for _ in 0..3 {
            let start = async { current_executor().unwrap().spawn(yield_now()).job() };
            assert_eq!(blocking_wait(start).state(), JobState::Completed);
        }
    });
}
