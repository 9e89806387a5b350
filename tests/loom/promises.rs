//! The two ends of a promise.

use std::sync::Arc;

use cotask::{model, promise};

use crate::probes::Tally;
use crate::threads::{ended, race, wait};

#[test]
fn a_value_reaches_the_waiter() {
    model(|| {
        let (promise, result) = promise();
        race(
            move || assert!(promise.set_value(Tally::one()).is_ok()),
            || assert_eq!(wait(result).get(), 1),
        );
    });
}

#[test]
fn a_dropped_promise_tells_the_waiter() {
    model(|| {
        let (promise, result) = promise::<()>();
        let (_, result) = race(|| drop(promise), || wait(result.await_try()));
        assert!(result.unwrap_err().is_broken_promise());
    });
}

#[test]
fn one_of_two_values_wins() {
    model(|| {
        let (promise, result) = promise();
        let promise = Arc::new(promise);
        let shared = promise.clone();
        let refused = race(move || shared.set_value(1), || promise.set_value(2));
        assert!(matches!((refused, ended(result)), ((Ok(()), Err(2)), 1) | ((Err(1), Ok(())), 2)));
    });
}

#[test]
fn a_value_is_accepted_or_the_promise_is_cancelled() {
    model(|| {
        let (drops, cancels) = (Tally::default(), Tally::default());
        let (promise, result) = promise();
        promise.on_cancel(cancels.adder());
        let value = drops.on_drop();
        let (is_refused, ()) = race(move || promise.set_value(value).is_err(), || drop(result));
        assert_eq!((drops.get(), cancels.get()), (1, is_refused.into()));
    });
}

#[test]
fn a_callback_that_is_added_during_a_cancel_runs_once() {
    model(|| {
        let cancels = Tally::default();
        let (promise, result) = promise::<()>();
        race(|| drop(result), || promise.on_cancel(cancels.adder()));
        assert_eq!(cancels.get(), 1);
    });
}

#[test]
fn a_cancelled_promise_shows_what_the_canceller_wrote() {
    model(|| {
        let writes = Tally::default();
        let (promise, result) = promise::<()>();
        let write = writes.adder();
        race(
            move || {
                write();
                drop(result);
            },
            || assert!(!promise.is_cancelled() || writes.get() == 1),
        );
    });
}
