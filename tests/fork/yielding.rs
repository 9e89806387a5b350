//! A fork whose children never suspend still makes way.

use std::pin::pin;
use std::sync::Barrier;
use std::time::Duration;

use cotask::{Task, blocking_wait, fork_all, fork_join, promise, sleep, timeout};
use cotask_task::__internal::inject_yields;
use futures::future::{Either, select};

use crate::fixtures::{Latch, after, apart, busy, leaves, on_pool, pool};
use crate::support::watchdog;

const MOMENT: Duration = Duration::from_millis(10);

#[test]
fn an_endless_fork_yields_to_a_timeout() {
    for workers in [1, 2, 16] {
        assert!(on_pool(workers, async { timeout(MOMENT, leaves(60)).await }).is_err());
    }
}

#[test]
fn one_busy_side_yields_to_a_timeout_and_to_another_branch_of_its_task() {
    /// It blocks on no barrier, since either child may be made to yield before it starts.
    async fn fork(is_thief_busy: bool) {
        let stolen = Latch::default();
        let first = async {
            while !(is_thief_busy && stolen.is_open()) {
                Task::ready(()).await;
            }
        };
        let second = async {
            stolen.open();
            if is_thief_busy {
                busy().await;
            }
        };
        fork_join(first, second).await;
    }

    for is_thief_busy in [false, true] {
        on_pool(2, async move {
            assert!(timeout(MOMENT, fork(is_thief_busy)).await.is_err());
            let (sleep, fork) = (pin!(sleep(MOMENT)), pin!(fork(is_thief_busy)));
            assert!(matches!(select(sleep, fork).await, Either::Left(_)));
        });
    }
}

#[test]
fn a_fork_that_was_dropped_as_it_yielded_costs_the_next_no_thief() {
    on_pool(2, async {
        for _ in 0..5 {
            assert!(timeout(MOMENT, fork_join(busy(), busy())).await.is_err());
            let stolen = Latch::default();
            fork_join(async { stolen.wait() }, async { stolen.open() }).await;
        }
    });
}

#[test]
fn a_fork_that_fills_the_pool_yields_to_other_tasks() {
    watchdog(|| {
        let (pool, all_busy) = (pool(3), Latch::default());
        let announce = all_busy.clone();
        let fork = pool.spawn(async move {
            let barrier = Barrier::new(3);
            let child = || async {
                announce.open();
                busy().await;
            };
            fork_all((0..3).map(|_| after(&barrier, child()))).await;
        });
        all_busy.wait();
        assert_eq!(pool.block_on(leaves(4)), 16);
        fork.job().cancel();
        assert!(blocking_wait(fork.await_try()).unwrap_err().is_cancelled());
    });
}

#[test]
fn an_owner_whose_place_a_spare_has_taken_still_recalls_its_thief() {
    watchdog(|| {
        let (pool, stolen, replaced) = (pool(2), Latch::default(), Latch::default());
        let (announce, release, (promise, stop)) = (stolen.clone(), replaced.clone(), promise());
        let task = pool.spawn(async move {
            let child = async {
                announce.open();
                release.wait();
                busy().await;
            };
            matches!(select(stop, pin!(apart(async {}, child))).await, Either::Left(_))
        });
        stolen.wait();
        pool.block_on(async {});
        replaced.open();
        promise.set_value(()).unwrap();
        assert!(blocking_wait(task));
    });
}

#[test]
fn forced_yields_on_any_thread_change_no_result() {
    for (seed, workers) in (0..12_u64).zip([1, 2, 4].into_iter().cycle()) {
        let child = move |n: u64| async move {
            inject_yields(Some(seed + n));
            leaves(5).await
        };
        assert_eq!(on_pool(workers, fork_all((0..8).map(child))), [32; 8]);
    }
}
