//! The polls that hand a result to a cancelled task, and what they leave alone.

use std::future::{pending, poll_fn};
use std::task::Poll;

use cotask::{
    CancellationToken, Cancelled, Task, TaskExt, collect_all, is_cancelled, sleep, timeout,
    yield_now,
};
use futures::FutureExt;

use crate::kit::{everywhere, poll_once, seconds, simulate};

#[test]
fn a_value_that_waits_for_adopted_clean_up_is_still_delivered() {
    everywhere(|log| async move {
        let inner = async {
            let clean_up = log.until("cancelled");
            _ = poll_once(&mut pending::<()>().finally(clean_up)).await;
            7
        };
        let cancel = async {
            yield_now().await;
            log.push("cancelled");
        };
        assert_eq!(timeout(seconds(3600), inner).cancel_on(cancel).await, Ok(Ok(7)));
    });
}

#[test]
fn clean_up_that_is_armed_after_a_delivery_runs_before_the_frame_is_dropped() {
    everywhere(|log| async move {
        let token = CancellationToken::new();
        let task = async {
            let _local = log.on_drop("local");
            let own = token.clone();
            async move { own.cancel() }
                .then({
                    let rest = log.slowly("shielded");
                    |()| rest
                })
                .shield()
                .await;
            assert!(is_cancelled());
            log.hang("started", "cleaned").await;
        };
        let task = timeout(seconds(3600), task).with_cancellation(token.clone());
        assert_eq!(task.await, Err(Cancelled));
        assert_eq!(log.entries(), ["shielded", "cleaned", "local"]);
    });
}

#[test]
fn a_delivery_polls_no_child_of_a_collect_that_has_nothing_to_give() {
    everywhere(|log| async move {
        let polled = log.clone();
        let counted = Task::new(poll_fn(move |_| {
            // This gives the child a place in the tree of jobs.
            _ = is_cancelled();
            polled.push("polled");
            Poll::Pending
        }));
        let shielded = Task::new(log.slowly("shielded").shield());
        assert_eq!(collect_all([counted, shielded]).cancel_on(yield_now()).await, Err(Cancelled));
        assert_eq!(log.entries(), ["polled", "shielded"]);
    });
}

#[test]
fn a_delivery_reaches_a_child_of_a_collect() {
    let shielded = sleep(seconds(2)).map(|()| 7).shield();
    let collected = collect_all([shielded]).cancel_on(sleep(seconds(1)));
    assert_eq!(simulate(collected), (Ok(vec![7]), seconds(2)));
}

#[test]
fn a_shield_that_the_body_no_longer_awaits_does_not_keep_it() {
    everywhere(|log| async move {
        let mut ignored = log.slowly("shielded").shield();
        let body = async {
            assert!(poll_once(&mut ignored).await.is_pending());
            poll_fn(|_| {
                log.push("polled");
                Poll::<()>::Pending
            })
            .await;
        };
        assert_eq!(body.cancel_on(yield_now()).await, Err(Cancelled));
        ignored.await;
        assert_eq!(log.entries(), ["polled", "polled", "shielded"]);
    });
}
