//! Panics, errors and cancellations, with a sibling on another thread.

use std::future::pending;
use std::panic::resume_unwind;
use std::sync::Barrier;

use cotask::{CancellationToken, TaskExt, fork_all, try_fork_all, try_fork_join, yield_now};
use futures::FutureExt;

use crate::fixtures::{Latch, after, apart, busy, either_way, everywhere, on_pool};
use crate::support::Reported;
use crate::support::tally::{Journal, Tally};

/// Panics with no message on the terminal.
fn raise(text: &'static str) {
    resume_unwind(Box::new(text))
}

/// Opens `began`, runs `body`, and has clean-up that suspends.
async fn with_clean_up(
    began: &Latch,
    journal: &Journal<&'static str>,
    body: impl Future<Output = ()> + Send + 'static,
) {
    let (began, journal) = (began.clone(), journal.clone());
    let body = async move {
        began.open();
        body.await;
    };
    body.finally(async move {
        yield_now().await;
        journal.note("cleaned up");
    })
    .await;
}

#[test]
fn a_panic_on_either_side_cancels_the_other_and_waits_for_its_clean_up() {
    for is_stolen in [false, true] {
        for body in [busy().boxed(), pending().boxed()] {
            on_pool(2, async move {
                let (began, journal) = (Latch::default(), Journal::new());
                let panics = async {
                    began.wait();
                    raise("planted");
                };
                let fork = either_way(is_stolen, panics, with_clean_up(&began, &journal, body));
                assert!(fork.await_try().await.unwrap_err().to_string().contains("planted"));
                assert_eq!(journal.entries(), ["cleaned up"]);
            });
        }
    }
}

#[test]
fn an_error_on_either_side_cancels_a_busy_sibling_and_waits_for_its_clean_up() {
    for failing in [0, 1] {
        on_pool(2, async move {
            let (began, journal, barrier) = (&Latch::default(), &Journal::new(), &Barrier::new(2));
            let child = |n| async move {
                barrier.wait();
                if n == failing {
                    began.wait();
                    return Err(n);
                }
                with_clean_up(began, journal, busy()).await;
                Ok(())
            };
            assert_eq!(try_fork_join(child(0), child(1)).await, Err(failing));
            assert_eq!(journal.entries(), ["cleaned up"]);
        });
    }
}

#[test]
fn a_shield_on_a_thief_ends_before_the_error_is_given() {
    on_pool(2, async {
        let (began, steps) = (Latch::default(), Tally::default());
        let (announce, count) = (began.clone(), steps.clone());
        let shielded = async move {
            announce.open();
            while count.bump() < 99 {
                yield_now().await;
            }
            Ok(())
        };
        let fails = async {
            began.wait();
            Err::<(), _>("failed")
        };
        assert_eq!(try_fork_join(fails, shielded.shield()).await, Err("failed"));
        assert_eq!(steps.get(), 100);
    });
}

#[test]
fn of_two_panics_one_is_rethrown_and_the_other_is_reported() {
    let reported = Reported::containing("twin panic");
    let fork = apart(async { raise("twin panic A") }, async { raise("twin panic B") });
    let thrown = on_pool(2, fork.await_try()).unwrap_err().to_string();
    let [other] = &reported.wait_for(1)[..] else { panic!("both were reported") };
    assert_ne!(thrown.contains("twin panic A"), other.contains("twin panic A"));
}

#[test]
fn a_failure_drops_each_child_and_each_value_once() {
    everywhere(|| async {
        let dropped = Tally::default();
        let children = (0..500).map(|n| {
            let value = dropped.bump_on_drop();
            async move {
                if n % 3 == 0 {
                    yield_now().await;
                }
                if n == 250 { Err(n) } else { Ok(value) }
            }
        });
        assert_eq!(try_fork_all(children).await.err(), Some(250));
        assert_eq!(dropped.get(), 500);
    });
}

#[test]
fn a_token_stops_busy_children_on_every_thread() {
    on_pool(4, async {
        let (token, barrier, dropped) =
            (CancellationToken::new(), Barrier::new(4), Tally::default());
        let child = |_| {
            after(&barrier, async {
                let _local = dropped.bump_on_drop();
                token.cancel();
                busy().await;
            })
        };
        assert!(fork_all((0..4).map(child)).with_cancellation(token.clone()).await.is_err());
        assert_eq!(dropped.get(), 4);
    });
}
