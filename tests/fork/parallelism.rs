//! Children that block until they meet, which they can do only on different threads.

use std::collections::HashSet;
use std::future::pending;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use cotask::{
    CancellationToken, Priority, TaskExt, blocking_wait, collect_all, fork_all, fork_join,
    fork_reduce, promise, scope, task, timeout, try_fork_all, try_fork_join,
};
use futures::FutureExt;

use crate::fixtures::{Latch, after, apart, on_pool, pool, this_thread};
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath};
use crate::support::tally::Journal;
use crate::support::watchdog;

#[task]
async fn meet() {
    let (owner, thief) = apart(async { this_thread() }, async { this_thread() }).await;
    assert_ne!(owner, thief);
}

/// Has `count` leaves meet, each on a thread of its own.
async fn all_meet(count: usize) {
    let barrier = Barrier::new(count);
    let threads = fork_all((0..count).map(|_| after(&barrier, async { this_thread() }))).await;
    assert_eq!(HashSet::<_>::from_iter(threads).len(), count);
}

#[test]
fn two_leaves_meet_in_each_form() {
    on_pool(2, async {
        let barrier = Barrier::new(2);
        let leaf = || async { usize::from(barrier.wait().is_leader()) };
        let fallible = || leaf().map(Ok::<_, ()>);
        for _ in 0..20 {
            meet().await;
            all_meet(2).await;
            assert_eq!(fork_reduce([leaf(), leaf()], || 0, |a, b| a + b).await, 1);
            assert_eq!(try_fork_join(fallible(), fallible()).await.map(|(a, b)| a + b), Ok(1));
            assert_eq!(try_fork_all([fallible(), fallible()]).await.map(|v| v[0] + v[1]), Ok(1));
        }
    });
}

#[test]
fn as_many_leaves_meet_as_there_are_workers() {
    for workers in [3, 5, 16] {
        on_pool(workers, async move {
            for _ in 0..5 {
                all_meet(workers).await;
            }
        });
    }
}

#[test]
fn a_worker_that_falls_idle_takes_the_sibling_of_a_long_leaf() {
    watchdog(|| {
        let (pool, occupied, leaf_began) = (pool(2), Latch::default(), Latch::default());
        let (announce, release) = (occupied.clone(), leaf_began.clone());
        pool.run(move || (announce.open(), release.wait()));
        occupied.wait();
        let barrier = Barrier::new(2);
        let long_leaf = async {
            leaf_began.open();
            after(&barrier, async { this_thread() }).await
        };
        let (owner, thief) =
            pool.block_on(fork_join(long_leaf, after(&barrier, async { this_thread() })));
        assert_ne!(owner, thief);
    });
}

#[test]
fn leaves_meet_beneath_any_wrapper() {
    on_pool(2, async {
        timeout(Duration::from_secs(3600), meet()).await.unwrap();
        futures::select! { () = meet().fuse() => {}, () = pending::<()>().fuse() => {} }
        meet().with_value(1_u8).await;
        meet().with_cancellation(CancellationToken::new()).await.unwrap();
        meet().shield().await;
        collect_all([meet(), meet()]).await;
        scope(|_| meet()).await;
        beneath(TRAMPOLINED_DEPTH, meet()).await;
    });
}

#[test]
fn leaves_meet_at_any_priority() {
    watchdog(|| {
        let pool = pool(2);
        for priority in [Priority::High, Priority::Low] {
            blocking_wait(pool.with_priority(priority).spawn(meet()));
        }
    });
}

#[test]
fn an_owner_that_waits_helps_its_thief() {
    on_pool(2, apart(async {}, meet()));
}

#[test]
fn an_owner_that_waits_helps_the_thief_of_its_thief() {
    on_pool(3, async {
        // The owner is kept until the third worker has its child, so that it cannot take that.
        let stolen_twice = Latch::default();
        let innermost = async {
            stolen_twice.open();
            all_meet(3).await;
        };
        apart(async { stolen_twice.wait() }, apart(async {}, innermost)).await;
    });
}

#[test]
fn an_owner_that_waits_runs_no_other_task_and_keeps_none_from_running() {
    watchdog(|| {
        let (pool, leaf_began, other_ran) = (pool(2), Latch::default(), Latch::default());
        let (announce, release) = (leaf_began.clone(), other_ran.clone());
        let long_leaf = async move { (announce.open(), release.wait()) };
        let fork = pool.spawn(apart(async { this_thread() }, long_leaf));
        leaf_began.wait();
        let other = blocking_wait(pool.run(this_thread));
        other_ran.open();
        assert_ne!(blocking_wait(fork).0, other);
    });
}

#[test]
fn a_child_may_block_on_its_sibling() {
    for workers in [1, 2] {
        on_pool(workers, async {
            let (promise, value) = promise();
            let sibling = async { promise.set_value(7).is_ok() };
            assert_eq!(fork_join(async { blocking_wait(value) }, sibling).await, (7, true));
        });
    }
}

#[test]
fn both_sides_may_block_on_a_task_of_their_pool() {
    watchdog(|| {
        let pool = pool(2);
        let child = |n| {
            let pool = &pool;
            async move { blocking_wait(pool.spawn(async move { n })) }
        };
        assert_eq!(pool.block_on(apart(child(1), child(2))), (1, 2));
    });
}

#[test]
fn a_worker_that_falls_idle_takes_the_oldest_sibling_first() {
    watchdog(|| {
        let (pool, is_deep, is_done) = (pool(2), Latch::default(), Latch::default());
        let (order, own) = (&Journal::new(), is_deep.clone());
        pool.run(move || own.wait());
        let note = |level| async move { order.note(level) };
        let leaf = async { (is_deep.open(), is_done.wait()) };
        let innermost = fork_join(leaf, note(3).map(|()| is_done.open()));
        pool.block_on(fork_join(fork_join(innermost, note(2)), note(1)));
        assert_eq!(order.entries(), [1, 2, 3]);
    });
}

#[test]
fn an_owner_that_waits_takes_no_child_of_an_unrelated_fork() {
    watchdog(|| {
        let (pool, is_waiting, is_over) = (pool(3), Latch::default(), Latch::default());
        let unrelated = async {
            // Every worker is taken, so only the owner that waits could steal during the pause.
            let pause = async { thread::sleep(Duration::from_millis(30)) };
            let (_, stolen_by) = fork_join(pause, async { this_thread() }).await;
            is_over.open();
            stolen_by
        };
        thread::scope(|threads| {
            let thiefs = async { (is_waiting.open(), is_over.wait()) };
            let waiting = threads.spawn(|| pool.block_on(apart(async { this_thread() }, thiefs)).0);
            is_waiting.wait();
            assert_ne!(pool.block_on(unrelated), waiting.join().unwrap());
        });
    });
}
