//! Children that suspend.

use std::future::pending;
use std::pin::pin;
use std::sync::Barrier;
use std::time::Duration;

use cotask::{
    Task, TimedOut, collect_tuple, fork_all, fork_join, is_cancelled, promise, scope, sleep,
    timeout, yield_now,
};

use crate::fixtures::{
    after, apart, before_each_poll, everywhere, on_pool, poll_once, pool, this_thread,
};
use crate::support::tally::Tally;
use crate::support::watchdog;

const MOMENT: Duration = Duration::from_millis(1);

#[test]
fn children_sleep_and_time_out() {
    everywhere(|| async {
        let (slept, timed_out) = fork_join(sleep(MOMENT), timeout(MOMENT, pending::<()>())).await;
        assert!(matches!((slept, timed_out), ((), Err(TimedOut { .. }))));
    });
}

#[test]
fn a_stolen_child_sleeps_times_out_and_has_a_scope() {
    on_pool(2, async {
        let ran = Tally::default();
        let child = || async {
            let ran = ran.clone();
            scope(|s| async move { drop(s.launch(async move { _ = ran.bump() })) }).await;
            sleep(MOMENT).await;
            timeout(MOMENT, pending::<()>()).await.is_err()
        };
        assert_eq!(apart(child(), child()).await, (true, true));
        assert_eq!(ran.get(), 2);
    });
}

#[test]
fn a_stolen_child_hops_and_comes_back() {
    watchdog(|| {
        let (home, other) = (pool(2), pool(1));
        let away = other.block_on(async { this_thread() });
        let child = || async {
            assert_eq!(Task::new(async { this_thread() }).schedule_on(&other).await, away);
            assert_ne!(this_thread(), away);
        };
        home.block_on(apart(child(), child()));
    });
}

#[test]
fn only_a_child_that_was_woken_is_polled_again() {
    everywhere(|| async {
        let (polls, (promise, value)) = (Tally::default(), promise());
        let restless = async {
            while polls.get() == 0 {
                yield_now().await;
            }
            for _ in 0..50 {
                yield_now().await;
            }
            assert_eq!(polls.get(), 1);
            promise.set_value(()).unwrap();
        };
        fork_join(before_each_poll(|| _ = polls.bump(), value), restless).await;
        assert_eq!(polls.get(), 2);
    });
}

#[test]
fn children_that_are_woken_together_resume_in_parallel() {
    on_pool(4, async {
        let (barrier, suspended) = (Barrier::new(4), Tally::default());
        let (promises, values): (Vec<_>, Vec<_>) = (0..4).map(|_| promise::<()>()).unzip();
        let children = values.into_iter().map(|value| async {
            suspended.bump();
            value.await;
            after(&barrier, async { this_thread() }).await
        });
        // In the same task as the fork, so that this is between two of its polls.
        let wake_all = async {
            while suspended.get() < 4 {
                yield_now().await;
            }
            promises.into_iter().for_each(|promise| promise.set_value(()).unwrap());
        };
        let (threads, ()) = collect_tuple((fork_all(children), wake_all)).await;
        assert_eq!(std::collections::HashSet::<_>::from_iter(threads).len(), 4);
    });
}

#[test]
fn thousands_of_leaves_sleep() {
    on_pool(4, async {
        let leaf = |n: usize| async move {
            sleep(MOMENT).await;
            n
        };
        assert!(fork_all((0..3000).map(leaf)).await.into_iter().eq(0..3000));
    });
}

#[test]
fn a_fork_whose_children_are_woken_can_be_moved_to_another_job() {
    everywhere(|| async {
        let child = |n| async move {
            assert!(!is_cancelled());
            yield_now().await;
            n
        };
        let mut fork = pin!(fork_all((0..3).map(child)));
        assert!(poll_once(fork.as_mut()).await.is_pending());
        assert_eq!(timeout(Duration::from_secs(3600), fork).await, Ok(vec![0, 1, 2]));
    });
}
