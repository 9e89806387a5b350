//! Job states, `join`, and results with many waiters.

use std::future::pending;
use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc;

use cotask::JobState::{Active, Cancelled, Cancelling, Completed, Completing, New};
use cotask::{CpuThreadPool, Task, TaskExt, collect_all, promise, scope, supervisor_scope};

use crate::kit::{blocked_pool, everywhere, panic_of, poll_once, throw, watched_message, yields};

#[test]
fn a_lazy_job_goes_from_new_through_active_to_completed() {
    everywhere(|log| {
        scope(|s| async move {
            let job = s.launch_lazy(log.note("ran").finally(log.until("go")));
            yields(5).await;
            assert_eq!((job.state(), log.entries()), (New, vec![]));
            assert_eq!([job.start(), job.start()], [true, false]);
            assert_eq!(job.state(), Active);
            log.until("ran").await;
            log.push("go");
            job.join().await;
            job.cancel();
            assert_eq!((job.state(), job.start()), (Completed, false));
        })
    });
}

#[test]
fn a_job_is_cancelling_until_its_clean_up_has_ended() {
    everywhere(|log| {
        scope(|s| async move {
            let job = s.launch(log.hang("started", "cleaned").finally(log.until("go")));
            log.until("started").await;
            job.cancel();
            assert_eq!(job.state(), Cancelling);
            log.until("cleaned").await;
            assert_eq!(job.state(), Cancelling);
            log.push("go");
            job.join().await;
            assert_eq!((job.state(), s.job().state()), (Cancelled, Active));
        })
    });
}

#[test]
fn a_scope_is_completing_while_its_children_run_and_can_still_gain_more() {
    everywhere(|log| async move {
        let late = log.slowly("late child");
        let job = scope(|s| async move {
            let same = s.clone();
            s.launch(async move {
                while same.job().state() == Active {
                    yields(1).await;
                }
                assert_eq!(same.job().state(), Completing);
                same.launch(late);
            });
            s.job()
        })
        .await;
        assert_eq!((job.state(), log.entries()), (Completed, vec!["late child"]));
    });
}

#[test]
fn cancel_flags_every_descendant_before_it_returns() {
    everywhere(|log| {
        scope(|s| async move {
            let (sender, grandchild) = promise();
            let held = log.hang("started", "cleaned").finally(log.until("go"));
            let child =
                s.launch(scope(|s| async move { sender.set_value(s.launch(held)).unwrap() }));
            let grandchild = grandchild.await;
            log.until("started").await;
            child.cancel();
            assert_eq!([child.state(), grandchild.state()], [Cancelling; 2]);
            log.push("go");
            child.join().await;
            assert_eq!(grandchild.state(), Cancelled);
        })
    });
}

#[test]
fn a_new_job_is_cancelled_on_the_spot_and_join_starts_one() {
    everywhere(|log| {
        scope(|s| async move {
            let (unwanted, wanted) =
                (s.launch_lazy(log.note("no")), s.launch_lazy(log.note("yes")));
            unwanted.cancel();
            assert_eq!((unwanted.state(), unwanted.start()), (Cancelled, false));
            wanted.join().await;
            assert_eq!(log.entries(), ["yes"]);
        })
    });
}

#[test]
fn a_queued_job_that_is_cancelled_never_runs() {
    everywhere(|log| async move {
        let (pool, release) = blocked_pool(&log).await;
        let queued = pool.spawn(log.note("ran"));
        queued.job().cancel();
        assert!(queued.await_try().await.unwrap_err().is_cancelled());
        drop(release);
        pool.join_async().await;
        assert_eq!(log.entries(), ["blocked"]);
    });
}

#[test]
fn join_waits_without_rethrowing_and_await_rethrows() {
    everywhere(|_| {
        supervisor_scope(|s| async move {
            let failing = s.spawn(Task::<()>::new(async { throw("child") }));
            failing.job().join().await;
            assert_eq!(failing.job().state(), Cancelled);
            assert_eq!(panic_of(failing).await, "child");
        })
    });
}

#[test]
fn awaiting_a_cancelled_job_panics_with_a_message() {
    everywhere(|_| {
        scope(|s| async move {
            let child = s.spawn(pending::<()>());
            child.job().cancel();
            assert!(panic_of(child).await.contains("cancelled"));
        })
    });
}

#[test]
fn a_cancelled_caller_still_gets_past_a_job_that_has_ended() {
    everywhere(|_| {
        scope(|s| async move {
            let (child, token) = (s.spawn(async { 3 }), cotask::CancellationToken::new());
            child.job().join().await;
            let caller = async {
                token.cancel();
                child.job().join().await;
            };
            assert_eq!(caller.with_cancellation(token.clone()).await, Ok(()));
            assert_eq!(child.await, 3);
        })
    });
}

#[test]
fn cancelling_a_joiner_leaves_the_job_alone() {
    everywhere(|log| {
        scope(|s| async move {
            let job = s.launch(log.until("go"));
            assert!(job.join().cancel_on(yields(2)).await.is_err());
            assert_eq!(job.state(), Active);
            log.push("go");
        })
    });
}

#[test]
fn completion_callbacks_run_once_in_order_whatever_one_of_them_does() {
    everywhere(|_| {
        scope(|s| async move {
            let ((sender, calls), (message, reported)) = (mpsc::channel(), watched_message());
            let job = s.launch_lazy(async {});
            let record = |position| {
                let sender = sender.clone();
                job.on_completion(move |state| sender.send((position, state)).unwrap());
            };
            record(0);
            job.on_completion(|_| throw(message));
            record(1);
            job.cancel();
            record(2);
            assert_eq!(Vec::from_iter(calls.try_iter()), [0, 1, 2].map(|n| (n, Cancelled)));
            assert_eq!(reported.so_far().len(), 1);
        })
    });
}

#[test]
fn a_detached_tasks_panic_is_reported_once_whenever_its_handle_goes() {
    everywhere(|log| async move {
        let (pool, (message, reported)) = (CpuThreadPool::new(1), watched_message());
        drop(pool.spawn(log.fail_after("go", &message)));
        let kept = pool.spawn(log.fail_after("go", &message));
        log.push("go");
        pool.join_async().await;
        assert_eq!(reported.so_far().len(), 1);
        drop(kept);
        assert_eq!(reported.so_far().len(), 2);
    });
}

#[test]
fn every_waiter_on_a_shared_result_gets_it_even_if_another_is_cancelled() {
    everywhere(|_| async {
        let (pool, (promise, result)) = (CpuThreadPool::new(2), promise());
        let shared = result.shared();
        let early: Vec<_> = (0..4).map(|_| pool.spawn(shared.clone())).collect();
        assert!(shared.clone().cancel_on(yields(2)).await.is_err());
        promise.set_value(String::from("value")).unwrap();
        assert_eq!(collect_all(early).await, ["value"; 4]);
        assert_eq!(shared.await, "value");
    });
}

#[test]
fn every_waiter_on_a_shared_result_learns_of_its_failure() {
    everywhere(|log| async move {
        let (pool, (message, reported)) = (CpuThreadPool::new(1), watched_message());
        let shared = pool.spawn(log.fail_after("go", &message)).shared();
        log.push("go");
        assert_eq!(panic_of(shared.clone()).await, message);
        assert_eq!(panic_of(shared).await, message);
        assert!(reported.so_far().is_empty());

        let (promise, result) = promise::<()>();
        let mut shared = result.shared();
        assert!(poll_once(&mut shared).await.is_pending());
        drop(promise);
        for waiter in [shared.clone(), shared] {
            assert!(waiter.await_try().await.unwrap_err().is_broken_promise());
        }
    });
}

#[test]
fn handles_are_equal_if_they_name_the_same_job() {
    everywhere(|_| {
        scope(|s| async move {
            let child = s.spawn(async {});
            assert_eq!(child.job(), child.job());
            assert_ne!(child.job(), s.spawn(async {}).job());
            let hasher = RandomState::new();
            assert_eq!(hasher.hash_one(child.job()), hasher.hash_one(child.job()));
        })
    });
}
