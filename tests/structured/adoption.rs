//! Futures that are dropped half way, or moved from one job to another.

use std::future::pending;
use std::pin::Pin;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cotask::{
    AsyncScope, Cancelled, CpuThreadPool, ExecutorRef, Task, TaskExt, blocking_wait, collect_all,
    scope, sleep, timeout,
};
use futures::FutureExt;
use futures::executor::block_on;
use futures::future::select;

use crate::kit::{Log, everywhere, poll_once, throw, watched_message};
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath};
use crate::support::watchdog;

type Wrapper = fn(Task<()>, &ExecutorRef) -> Task<()>;

/// Every way to own work that outlasts a poll.
const OWNERS: [Wrapper; 9] = [
    |work, _| work,
    |work, _| beneath(TRAMPOLINED_DEPTH, work),
    |work, pool| Task::new(work.schedule_on(pool)),
    |work, _| Task::new(scope(|s| async move { _ = s.launch(work) })),
    |work, _| Task::new(collect_all([work]).map(drop)),
    |work, pool| Task::new(collect_all([work.schedule_on(pool)]).map(drop)),
    |work, _| Task::new(timeout(Duration::MAX, work).map(drop)),
    |work, pool| Task::new(timeout(Duration::MAX, work.schedule_on(pool)).map(drop)),
    |work, _| Task::new(work.finally(async {})),
];

/// The plainest job that runs in place.
async fn in_job<F: Future>(body: F) -> F::Output {
    body.cancel_on(pending::<()>()).await.unwrap()
}

/// Polls `work` until it has logged "started", and gives it back.
async fn half_run(work: Task<()>, log: &Log) -> Pin<Box<Task<()>>> {
    let mut work = work.boxed();
    select(&mut work, log.until("started")).await;
    work
}

#[test]
fn dropped_work_is_cancelled_and_the_enclosing_job_waits_for_it() {
    everywhere(|_| async {
        let pool = CpuThreadPool::new(1);
        for own in OWNERS {
            let log = Log::default();
            let work = own(log.hang("started", "cleaned"), &pool.executor());
            in_job(async { drop(half_run(work, &log).await) }).await;
            assert_eq!(log.entries(), ["started", "cleaned"]);
        }
    });
}

#[test]
fn a_started_task_and_a_blocking_wait_adopt_too() {
    watchdog(|| {
        let pool = CpuThreadPool::new(2);
        for own in OWNERS {
            let abandon = |log: Log| {
                let work = own(log.hang("started", "cleaned"), &pool.executor());
                async move { drop(half_run(work, &log).await) }
            };
            let logs = [Log::default(), Log::default()];
            blocking_wait(abandon(logs[0].clone()));
            block_on(pool.spawn(abandon(logs[1].clone())));
            assert_eq!(logs.map(|log| log.entries()), [["started", "cleaned"]; 2]);
        }
    });
}

#[test]
fn work_dropped_outside_any_job_still_cleans_up() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        for own in OWNERS {
            let log = Log::default();
            drop(block_on(half_run(own(log.hang("started", "cleaned"), &pool.executor()), &log)));
            block_on(log.until("cleaned"));
            assert_eq!(log.entries(), ["started", "cleaned"]);
        }
    });
}

#[test]
fn with_no_job_or_runtime_clean_up_ends_on_the_fallback_thread() {
    let name = watchdog(|| {
        let (sender, name) = mpsc::channel();
        let clean_up =
            async move { sender.send(thread::current().name().map(String::from)).unwrap() };
        assert_eq!(pending::<()>().finally(clean_up).now_or_never(), None);
        name.recv().unwrap()
    });
    assert_eq!(name.as_deref(), Some("cotask-fallback"));
}

#[test]
fn a_dropped_shield_runs_to_its_end_and_its_panic_is_reported() {
    everywhere(|log| async move {
        let ((message, reported), rest) = (watched_message(), log.slowly("finished"));
        let failing: Task<()> = Task::new(async {
            rest.await;
            throw(message)
        });
        in_job(async { assert!(poll_once(&mut failing.shield()).await.is_pending()) }).await;
        assert_eq!((log.entries(), reported.wait_for(1).len()), (vec!["finished"], 1));
    });
}

#[test]
fn a_dropped_async_scope_is_cancelled_and_adopted() {
    everywhere(|log| async move {
        in_job(async {
            let server = AsyncScope::new();
            server.launch(log.hang("started", "cleaned"));
            log.until("started").await;
        })
        .await;
        assert_eq!(log.entries(), ["started", "cleaned"]);
    });
}

#[test]
fn moved_work_is_cancelled_with_the_job_that_polls_it_now() {
    everywhere(|_| async {
        let (pool, other) = (CpuThreadPool::new(1), CpuThreadPool::new(1));
        for own in OWNERS {
            let log = Log::default();
            let work = own(log.hang("started", "cleaned"), &pool.executor());
            let (mut work, moved) = (in_job(half_run(work, &log)).await, log.note("moved"));
            let new_owner = Task::new(async move {
                assert!(poll_once(&mut work).await.is_pending());
                moved.await;
                work.await;
            });
            let cancelled = new_owner.schedule_on(&other).cancel_on(log.until("moved")).await;
            assert_eq!(cancelled, Err(Cancelled));
            assert_eq!(log.entries(), ["started", "moved", "cleaned"]);
        }
    });
}

#[test]
fn moved_work_is_not_cancelled_with_the_job_that_it_has_left() {
    everywhere(|_| async {
        let (pool, other) = (CpuThreadPool::new(1), CpuThreadPool::new(1));
        for own in OWNERS {
            let log = Log::default();
            // A log of its own, so that nothing wakes the work while it is moved.
            let gate = Log::default();
            let (started, go, done) = (log.note("started"), gate.until("go"), log.slowly("done"));
            let work = async {
                started.await;
                go.await;
                done.await;
            };
            let work = own(Task::new(work.finally(log.slowly("cleaned"))), &pool.executor());
            let mut new_owner = None;
            let old_owner = async {
                let (mut work, moved) = (half_run(work, &log).await, log.note("moved"));
                new_owner = Some(other.spawn(async move {
                    assert!(poll_once(&mut work).await.is_pending());
                    moved.await;
                    work.await;
                }));
                pending::<()>().await;
            };
            assert_eq!(old_owner.cancel_on(log.until("moved")).await, Err(Cancelled));
            gate.push("go");
            new_owner.unwrap().await;
            assert_eq!(log.entries(), ["started", "moved", "done", "cleaned"]);
        }
    });
}

#[test]
fn a_hop_that_is_dropped_outside_any_job_is_waited_for_by_the_job_that_began_it() {
    everywhere(|log| async move {
        let pool = CpuThreadPool::new(1);
        let clean_up = sleep(Duration::from_millis(5)).then({
            let cleaned = log.note("cleaned");
            |()| cleaned
        });
        let work = log.note("started").then(|()| pending::<()>()).finally(clean_up);
        in_job(async {
            let hop = half_run(Task::new(Task::new(work).schedule_on(&pool)), &log).await;
            thread::spawn(|| drop(hop)).join().unwrap();
        })
        .await;
        assert_eq!(log.entries(), ["started", "cleaned"]);
    });
}

#[test]
fn work_begun_in_one_blocking_wait_can_be_finished_in_another() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        // A scope's child is a task on the thread's executor, which the first call would wait for.
        for own in [OWNERS[0], OWNERS[1], OWNERS[2], OWNERS[4], OWNERS[5], OWNERS[6]] {
            let log = Log::default();
            let work = log.note("started").finally(log.until("go")).finally(log.slowly("done"));
            let work = blocking_wait(half_run(own(Task::new(work), &pool.executor()), &log));
            log.push("go");
            blocking_wait(work);
            assert_eq!(log.entries(), ["started", "go", "done"]);
        }
    });
}

#[test]
fn detachable_work_that_is_dropped_before_its_first_poll_never_runs() {
    everywhere(|log| async move {
        let (capture, body) = (log.on_drop("capture"), log.note("ran"));
        drop(async { (body.await, capture) }.detach_on_cancel());
        assert_eq!(log.entries(), ["capture"]);
    });
}
