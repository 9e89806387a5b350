//! A scope that is kept as a value.

use std::sync::Arc;

use cotask::{AsyncScope, CpuThreadPool, JobState, TaskExt, blocking_wait, current_executor};

use crate::kit::{Log, everywhere, panic_of, watched_message, yields};
use crate::support::watchdog;

#[test]
fn join_waits_for_children_that_are_launched_meanwhile() {
    everywhere(|log| async move {
        let (pool, late) = (CpuThreadPool::new(1), log.slowly("late"));
        let server = AsyncScope::new().on(&pool);
        let (same, job) = (server.clone(), server.job());
        server.launch(async move {
            while job.state() == JobState::Active {
                yields(1).await;
            }
            same.launch(late);
        });
        server.join().await;
        assert_eq!(log.entries(), ["late"]);
    });
}

#[test]
fn it_stays_open_with_no_children_until_it_is_joined() {
    everywhere(|log| async move {
        let server = AsyncScope::new();
        server.launch(log.note("first")).join().await;
        assert_eq!(server.job().state(), JobState::Active);
        server.launch(log.slowly("second"));
        server.join().await;
        assert_eq!(server.job().state(), JobState::Completed);

        assert_eq!(server.launch(log.note("too late")).state(), JobState::Cancelled);
        server.join().await;
        assert_eq!(log.entries(), ["first", "second"]);
    });
}

#[test]
fn cancelling_the_launcher_or_the_joiner_does_not_reach_the_children() {
    everywhere(|log| async move {
        let (pool, mut child) = (CpuThreadPool::new(1), None);
        let server = AsyncScope::new().on(&pool);
        let caller = async {
            child = Some(server.spawn(log.until("go")));
            server.join().await;
        };
        assert!(caller.cancel_on(yields(2)).await.is_err());
        log.push("go");
        assert!(child.unwrap().await_try().await.is_ok());
    });
}

#[test]
fn a_child_outlives_the_job_that_launched_it() {
    everywhere(|log| async move {
        let server = AsyncScope::new();
        let launcher = async { [server.spawn(log.until("go"))] };
        let [child] = launcher.cancel_on(log.until("never")).await.unwrap();
        log.push("go");
        assert!(child.await_try().await.is_ok());
    });
}

#[test]
fn cancel_then_join_waits_for_the_clean_up() {
    everywhere(|log| async move {
        let server = AsyncScope::supervisor();
        server.launch(log.hang("started", "cleaned"));
        log.until("started").await;
        server.cancel();
        server.launch(log.note("late"));
        server.join().await;
        assert_eq!(log.entries(), ["started", "cleaned"]);
    });
}

#[test]
fn a_panic_cancels_the_siblings_and_the_first_join_rethrows_it() {
    everywhere(|log| async move {
        let server = AsyncScope::new();
        server.launch(log.hang("started", "cleaned"));
        server.launch(log.fail_after("started", "child"));
        assert_eq!(panic_of(server.join()).await, "child");
        assert_eq!(log.entries(), ["started", "cleaned"]);
        assert!(server.join().await_try().await.is_ok());
    });
}

#[test]
fn a_panic_that_no_join_rethrows_is_reported() {
    everywhere(|log| async move {
        log.push("go");
        for open in [AsyncScope::new, AsyncScope::supervisor] {
            let (server, (message, reported)) = (open(), watched_message());
            server.launch(log.fail_after("go", message)).join().await;
            drop(server);
            assert_eq!(reported.wait_for(1).len(), 1);
        }
    });
}

#[test]
fn a_supervisor_goes_on_after_a_panic() {
    everywhere(|log| async move {
        let server = AsyncScope::supervisor();
        let sibling = server.spawn(log.until("failed"));
        log.push("go");
        assert_eq!(panic_of(server.spawn(log.fail_after("go", "child"))).await, "child");
        log.push("failed");
        sibling.await;
        assert_eq!(server.spawn(async { 1 }).await, 1);
    });
}

#[test]
fn it_can_be_used_from_plain_code() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let (placed, unplaced) = (AsyncScope::new().on(&pool), AsyncScope::new());
        let ask = || async { current_executor() };
        assert_eq!(blocking_wait(placed.spawn(ask())), Some(pool.executor()));
        assert_eq!(blocking_wait(unplaced.spawn(ask())), None);
    });
}

#[test]
fn a_child_may_hold_the_last_reference_to_its_scope() {
    watchdog(|| {
        let (pool, log) = (CpuThreadPool::new(1), Log::default());
        let server = Arc::new(AsyncScope::new().on(&pool));
        let (job, held, go) = (server.job(), server.clone(), log.until("go"));
        server.launch(log.hang("started", "cleaned"));
        server.launch(async move {
            go.await;
            drop(held);
        });
        blocking_wait(log.until("started"));
        drop(server);
        log.push("go");
        blocking_wait(job.join());
        assert_eq!(log.entries(), ["started", "go", "cleaned"]);
    });
}
