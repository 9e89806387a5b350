//! Callback APIs as cancellable tasks.

use std::sync::mpsc;
use std::thread;

use cotask::{CancellationToken, Cancelled, Exception, Promise, TaskExt, promise, suspend};
use futures::FutureExt;

use crate::kit::{Log, everywhere, panic_of, poll_once, throw, yields};

/// A callback API that hands its promise to the test, and logs its cancellation.
fn request(log: &Log) -> (impl Future<Output = u8> + Unpin + use<>, mpsc::Receiver<Promise<u8>>) {
    let (log, (sender, promise)) = (log.clone(), mpsc::channel());
    let request = suspend(move |promise| {
        promise.on_cancel(move || log.push("aborted"));
        sender.send(promise).unwrap();
    });
    (request, promise)
}

#[test]
fn registration_waits_for_the_first_poll_and_the_first_value_wins() {
    everywhere(|log| async move {
        let (mut request, promise) = request(&log);
        assert!(promise.try_recv().is_err());
        assert!(poll_once(&mut request).await.is_pending());
        let promise = promise.try_recv().unwrap();
        let callback = thread::spawn(move || [1, 2].map(|value| promise.set_value(value)));
        assert_eq!(request.await, 1);
        assert_eq!(callback.join().unwrap(), [Ok(()), Err(2)]);
        assert!(log.entries().is_empty());
    });
}

#[test]
fn a_value_set_during_registration_needs_no_suspension() {
    assert_eq!(suspend(|promise| promise.set_value(1).unwrap()).now_or_never(), Some(1));
}

#[test]
fn cancellation_calls_on_cancel_and_a_late_value_is_given_back() {
    everywhere(|log| async move {
        let (request, promise) = request(&log);
        assert_eq!(request.cancel_on(yields(1)).await, Err(Cancelled));
        assert_eq!(log.entries(), ["aborted"]);

        let (promise, late) = (promise.try_recv().unwrap(), log.clone());
        assert!(promise.is_cancelled());
        assert_eq!(promise.set_value(1), Err(1));
        promise.on_cancel(move || late.push("at once"));
        assert_eq!(log.entries(), ["aborted", "at once"]);
    });
}

#[test]
fn a_cancelled_caller_still_registers_and_gets_a_value_that_is_there() {
    everywhere(|log| async move {
        let (token, (request, _promise)) = (CancellationToken::new(), request(&log));
        let caller = async {
            token.cancel();
            log.push(suspend(|promise| promise.set_value("ready").unwrap()).await);
            request.await
        };
        assert_eq!(caller.with_cancellation(token.clone()).await, Err(Cancelled));
        assert_eq!(log.entries(), ["ready", "aborted"]);
    });
}

#[test]
fn a_value_that_the_waiter_has_not_resumed_for_loses_to_cancellation_and_is_dropped() {
    everywhere(|log| async move {
        let (token, (promise, result)) = (CancellationToken::new(), promise());
        let mut waiter = Box::pin(result.with_cancellation(token.clone()));
        assert!(poll_once(&mut waiter).await.is_pending());
        assert!(promise.set_value(log.on_drop("value")).is_ok());
        token.cancel();
        assert!(waiter.await.is_err());
        assert_eq!(log.entries(), ["value"]);
    });
}

#[test]
fn dropping_the_handle_cancels_the_promise() {
    let (log, (promise, result)) = (Log::default(), promise::<()>());
    let callback = log.clone();
    promise.on_cancel(move || callback.push("cancelled"));
    drop(result);
    assert_eq!((promise.is_cancelled(), log.entries()), (true, vec!["cancelled"]));
}

#[test]
fn every_way_to_fail_reaches_the_waiter() {
    everywhere(|_| async {
        assert!(suspend::<(), _>(drop).await_try().await.unwrap_err().is_broken_promise());
        assert_eq!(panic_of(suspend::<(), _>(|_| throw("register"))).await, "register");
        let exception = Exception::from_panic(Box::new("callback"));
        let failing = suspend::<(), _>(|promise| promise.set_exception(exception).unwrap());
        assert_eq!(panic_of(failing).await, "callback");
    });
}
