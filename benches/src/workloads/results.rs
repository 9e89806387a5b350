//! Other ways to receive a result: as a value even when it is a panic, or from a promise.

use std::panic::AssertUnwindSafe;

use cotask::{Promise, TaskExt};
use futures::FutureExt;

use crate::Group::Operations;
use crate::runtimes::{Boxes, Nest, Tasks};
use crate::tasks::{loop_here, ready_task};
use crate::{Probe, Row};

const COUNT: u64 = 200_000;

pub fn rows() -> Vec<Row> {
    vec![
        Operations
            .row("await_try", "await a child, ready to catch its panic")
            .cotask(|| {
                loop_here::<Tasks, _>(COUNT, |i| async move {
                    let caught = ready_task::<Tasks>(i).await_try().await;
                    caught.expect("the child does not panic")
                })
            })
            .peer("catch_unwind", || {
                loop_here::<Boxes, _>(COUNT, |i| async move {
                    let child = AssertUnwindSafe(ready_task::<Boxes>(i));
                    let caught = child.catch_unwind().await;
                    caught.expect("the child does not panic")
                })
            }),
        Operations
            .row("promise", "make a promise, wait for it and keep it")
            .cotask(|| {
                promises::<Tasks, _, _>(cotask::promise, |promise: Promise<u64>, value| {
                    promise.set_value(value)
                })
            })
            .peer("tokio", || {
                let channel = || {
                    let (sender, receiver) = tokio::sync::oneshot::channel();
                    (sender, receiver.map(Result::unwrap))
                };
                promises::<Boxes, _, _>(channel, |sender, value| sender.send(value))
            })
            .peer("futures", || {
                let channel = || {
                    let (sender, receiver) = futures::channel::oneshot::channel();
                    (sender, receiver.map(Result::unwrap))
                };
                promises::<Boxes, _, _>(channel, |sender, value| sender.send(value))
            }),
    ]
}

/// The receiver is polled before the value is sent, so it registers a waker and is woken.
fn promises<N: Nest, S, R: Future<Output = u64> + Unpin>(
    channel: impl Fn() -> (S, R) + Copy + 'static,
    send: impl Fn(S, u64) -> Result<(), u64> + Copy + 'static,
) -> Probe {
    loop_here::<N, _>(COUNT, move |i| async move {
        let (sender, mut receiver) = channel();
        assert!(futures::poll!(&mut receiver).is_pending());
        send(sender, i).expect("the receiver waits");
        receiver.await
    })
}
