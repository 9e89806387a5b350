//! Sharing a thread with tokio's driver, and a task with its cooperative budget.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;

use cotask::{CancellationToken, Task, TaskExt, TokioExecutor, collect_all, scope, yield_now};
use futures::future::select;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::coop::{consume_budget, cooperative};

use crate::support::tally::Tally;
use crate::support::{scaled, watchdog};
use crate::{MOMENT, multi_thread, on_both_flavours};

/// Uses tokio's budget up, over and over, until `is_done`.
async fn spend_budget_until(is_done: impl Fn() -> bool) {
    let free = Semaphore::new(1);
    while !is_done() {
        drop(free.acquire().await);
    }
}

#[test]
fn a_scopes_body_and_children_do_not_starve_one_another_of_budget() {
    on_both_flavours(|| async {
        let rounds = Arc::new([(); 3].map(|()| Tally::default()));
        let greedy = |own: usize| {
            let rounds = rounds.clone();
            spend_budget_until(move || {
                rounds[own].bump();
                rounds.iter().all(|rounds| rounds.get() > 1000)
            })
        };
        scope(|s| (s.launch(greedy(0)), s.launch(greedy(1)), greedy(2)).2).await;
    });
}

#[test]
fn a_collect_of_ready_receivers_takes_linear_polls() {
    on_both_flavours(|| async {
        let (count, polls) = (scaled(40_000), &Tally::default());
        let receivers = (0..count).map(|n| {
            let (sender, mut receiver) = oneshot::channel();
            sender.send(n).unwrap();
            poll_fn(move |cx| {
                polls.bump();
                Pin::new(&mut receiver).poll(cx)
            })
        });
        assert_eq!(collect_all(receivers).await.len(), count);
        assert!(polls.get() < 2 * count, "{} polls", polls.get());
    });
}

#[test]
fn a_forced_yield_lets_tokio_serve_its_timers() {
    watchdog(|| {
        let runtime = multi_thread();
        let executor = TokioExecutor::new(runtime.handle().clone());
        let (rung, polls) = (CancellationToken::new(), Tally::default());
        let (ring, own_polls) = (rung.clone(), polls.clone());
        let mut busy = Task::new(async move {
            tokio::spawn(async move {
                tokio::time::sleep(MOMENT).await;
                ring.cancel();
            });
            while !rung.is_cancelled() {
                Task::ready(()).await;
            }
        });
        let counted = poll_fn(move |cx| {
            own_polls.bump();
            Pin::new(&mut busy).poll(cx)
        });
        runtime.block_on(executor.spawn(counted.await_try())).unwrap();
        // Left to itself, tokio looks at its timers after every 61 tasks.
        assert!(polls.get() < 30, "{} slices", polls.get());
    });
}

#[test]
fn a_frame_outlives_a_shield_that_is_passed_over_for_want_of_budget() {
    on_both_flavours(|| async {
        for greedy_poll in 2..7 {
            let (drops, token, mut polls) = (Tally::default(), CancellationToken::new(), 0);
            let (guard, own) = (drops.bump_on_drop(), token.clone());
            let shield = async move {
                own.cancel();
                for _ in 0..10 {
                    yield_now().await;
                }
                assert_eq!(drops.get(), 0);
            };
            let greedy = poll_fn(move |cx| {
                polls += 1;
                while polls == greedy_poll && pin!(consume_budget()).poll(cx).is_ready() {}
                Poll::<()>::Pending
            });
            let body = async {
                let _guard = guard;
                select(greedy, pin!(cooperative(shield.shield()))).await;
            };
            assert_eq!(body.with_cancellation(token).await, Ok(()));
        }
    });
}
