//! Results that plain code supplies.

use std::sync::Barrier;
use std::thread;

use cotask::{
    CancellationToken, Cancelled, Exception, Task, TaskExt, blocking_wait, promise, suspend,
};

use crate::support::stepper::Stepper;
use crate::support::tally::Tally;
use crate::support::{Reported, scaled, watchdog};

fn exception(message: &'static str) -> Exception {
    Exception::from_panic(Box::new(message))
}

#[test]
fn the_first_result_wins_and_later_ones_are_given_back() {
    let (promise, value) = promise();
    assert!(!value.is_ready());
    assert_eq!(promise.set_value(1), Ok(()));
    assert!(value.is_ready());
    assert_eq!(promise.set_value(2), Err(2));
    assert_eq!(promise.set_exception(exception("late")).unwrap_err().to_string(), "late");
    drop(promise);
    assert_eq!(blocking_wait(value), 1);
}

#[test]
fn one_of_several_racing_setters_wins() {
    watchdog(|| {
        for _ in 0..scaled(300) {
            let ((promise, value), start) = (promise(), Barrier::new(3));
            let set = |n| {
                start.wait();
                promise.set_value(n).is_ok().then_some(n)
            };
            thread::scope(|scope| {
                let setters = [1, 2].map(|n| scope.spawn(move || set(n)));
                start.wait();
                let received = blocking_wait(value);
                let winners = setters.into_iter().filter_map(|setter| setter.join().unwrap());
                assert_eq!(Vec::from_iter(winners), [received]);
            });
        }
    });
}

#[test]
fn an_exception_is_rethrown_by_the_await() {
    let (promise, value) = promise::<()>();
    promise.set_exception(exception("refused")).unwrap();
    let caught = blocking_wait(Task::from(value).await_try()).unwrap_err();
    assert_eq!((caught.is_panic(), caught.to_string().as_str()), (true, "refused"));
}

#[test]
fn an_exception_that_nobody_reads_reaches_the_hook_once() {
    let reported = Reported::containing("set and never read");
    let (promise, value) = promise::<()>();
    promise.set_exception(exception("set and never read")).unwrap();
    drop((value, promise));
    assert_eq!(reported.so_far().len(), 1);
}

#[test]
fn a_dropped_promise_is_broken_for_a_present_and_a_future_waiter() {
    let [(first, present), (second, future)] = [promise::<()>(), promise()];
    let present = Stepper::suspended(present.await_try());
    drop((first, second));
    for result in [present.finish(), blocking_wait(future.await_try())] {
        let exception = result.unwrap_err();
        assert!(exception.is_broken_promise() && !exception.is_panic());
    }
}

#[test]
fn a_plain_await_of_a_broken_promise_panics_with_the_reason() {
    let (_, value) = promise::<()>();
    let exception = blocking_wait(Task::from(value).await_try()).unwrap_err();
    assert!(exception.is_panic() && exception.is_broken_promise());
    assert!(exception.to_string().contains("promise was dropped"));
}

#[test]
fn a_value_that_nobody_reads_is_dropped_once() {
    let (drops, (promise, value)) = (Tally::default(), promise());
    assert!(promise.set_value(drops.bump_on_drop()).is_ok());
    drop((value, promise));
    assert_eq!(drops.get(), 1);
}

#[test]
fn cancelling_the_waiter_cancels_the_promise() {
    let (token, calls, (promise, value)) = (CancellationToken::new(), Tally::default(), promise());
    let count = |calls: Tally| move || _ = calls.bump();
    promise.on_cancel(count(calls.clone()));
    let waiter = Stepper::suspended(value.with_cancellation(token.clone()));
    token.cancel();
    assert_eq!(waiter.finish(), Err(Cancelled));
    assert_eq!((promise.is_cancelled(), calls.get(), promise.set_value(1)), (true, 1, Err(1)));

    promise.on_cancel(count(calls.clone()));
    assert_eq!(calls.get(), 2, "a late callback runs at once");
}

#[test]
fn a_promise_that_was_set_is_never_cancelled() {
    let (calls, (promise, value)) = (Tally::default(), promise());
    let counted = calls.clone();
    promise.on_cancel(move || _ = counted.bump());
    promise.set_value(1).unwrap();
    drop(value);
    assert_eq!((promise.is_cancelled(), calls.get()), (false, 0));
}

#[test]
fn a_waiter_that_is_cancelled_while_it_runs_still_reads_a_value_that_is_there() {
    let (token, (promise, value)) = (CancellationToken::new(), promise());
    promise.set_value(1).unwrap();
    let waiter = async {
        token.cancel();
        value.await
    };
    assert_eq!(blocking_wait(waiter.with_cancellation(token.clone())), Ok(1));
}

#[test]
fn suspend_registers_at_the_first_poll_and_need_not_wait() {
    let calls = Tally::default();
    let future = suspend(|promise| promise.set_value(calls.bump()).unwrap());
    assert_eq!(calls.get(), 0);
    assert_eq!(Stepper::new(future).poll(), 0.into());
}

#[test]
fn every_waiter_of_a_shared_result_gets_it_whenever_it_came() {
    let (promise, value) = promise();
    let shared = value.shared();
    let [early, leaving] = [(); 2].map(|()| Stepper::suspended(shared.clone()));
    drop(leaving);
    promise.set_value("done").unwrap();
    assert_eq!([early.finish(), blocking_wait(shared.clone()), blocking_wait(shared)], ["done"; 3]);
}

#[test]
fn a_dropped_promise_is_broken_for_every_shared_waiter() {
    let (promise, value) = promise::<()>();
    let shared = value.shared();
    let waiters = [(); 3].map(|()| Stepper::suspended(shared.clone().await_try()));
    drop(promise);
    assert!(waiters.into_iter().all(|waiter| waiter.finish().unwrap_err().is_broken_promise()));
}
