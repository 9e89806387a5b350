//! Work that must finish: `shield`, `finally`, `bracket` and `detach_on_cancel`.

use std::future::pending;
use std::sync::mpsc;

use cotask::{
    CancellationToken, Cancelled, CpuThreadPool, Exit, ScopedTask, Task, TaskExt, blocking_wait,
    bracket, current_executor, is_cancelled, scope, yield_now,
};

use crate::kit::{Log, everywhere, fired_token, panic_of, throw, watched_message, yields};
use crate::support::watchdog;

#[test]
fn a_cancelled_caller_receives_the_shields_value_and_ends_at_its_next_suspension() {
    everywhere(|log| async move {
        let token = CancellationToken::new();
        let own = token.clone();
        let shielded = async move {
            own.cancel();
            yields(3).await;
            if is_cancelled() { "cancelled" } else { "not cancelled" }
        };
        let caller = async {
            log.push(shielded.shield().await);
            assert!(is_cancelled(), "cancellation is sticky");
            yield_now().await;
            log.push("resumed");
        };
        assert_eq!(caller.with_cancellation(token).await, Err(Cancelled));
        assert_eq!(log.entries(), ["not cancelled"]);
    });
}

#[test]
fn a_shield_protects_the_children_that_it_starts_after_the_cancellation() {
    everywhere(|log| async move {
        let (pool, token) = (CpuThreadPool::new(1), CancellationToken::new());
        let (hop, child) = (log.slowly("hop").schedule_on(&pool), log.slowly("child"));
        let own = token.clone();
        let shielded = scope(|s| async move {
            own.cancel();
            hop.await;
            s.launch(child);
        });
        assert_eq!(shielded.shield().with_cancellation(token).await, Ok(()));
        assert_eq!(log.entries(), ["hop", "child"]);
    });
}

#[test]
fn a_cancellation_inside_a_shield_still_works() {
    everywhere(|log| async move {
        let inner = log.hang("started", "cleaned").cancel_on(log.until("started"));
        assert_eq!(inner.shield().cancel_on(yield_now()).await, Ok(Err(Cancelled)));
        assert_eq!(log.entries(), ["started", "cleaned"]);
    });
}

#[test]
fn a_shields_panic_beats_the_cancellation() {
    everywhere(|log| async move {
        let token = CancellationToken::new();
        let own = token.clone();
        let failing = log.fail_after("cancelled", "in shield");
        let slow = log.slowly("cancelled");
        let shielded = async move {
            own.cancel();
            slow.await;
            failing.await;
        };
        assert_eq!(panic_of(shielded.shield().with_cancellation(token)).await, "in shield");
    });
}

#[test]
fn clean_up_runs_after_the_body_and_before_the_caller_innermost_first() {
    everywhere(|log| async move {
        let guarded =
            |body: Task<u8>| body.finally(log.slowly("inner")).finally(log.slowly("outer"));
        let local = log.on_drop("local");
        let body = Task::new(async move {
            let _local = local;
            5
        });
        assert_eq!(guarded(body).await, 5);
        assert_eq!(log.entries(), ["local", "inner", "outer"]);

        assert_eq!(panic_of(guarded(Task::new(async { throw("body") }))).await, "body");
        assert_eq!(log.entries()[3..], ["inner", "outer"]);

        assert_eq!(guarded(Task::new(pending())).cancel_on(yield_now()).await, Err(Cancelled));
        assert_eq!(log.entries()[5..], ["inner", "outer"]);
    });
}

#[test]
fn clean_up_is_not_armed_before_the_first_poll() {
    everywhere(|log| async move {
        drop(log.hang("started", "cleaned"));
        let never_started = log.hang("started", "cleaned").with_cancellation(fired_token());
        assert_eq!(never_started.await, Err(Cancelled));
        yields(10).await;
        assert!(log.entries().is_empty());
    });
}

#[test]
fn clean_up_runs_uncancelled_on_the_tasks_executor() {
    watchdog(|| {
        let (pool, (sender, seen)) = (CpuThreadPool::new(1), mpsc::channel());
        let (started, has_started) = cotask::promise();
        let body = async move {
            started.set_value(()).unwrap();
            pending::<()>().await;
        };
        let clean_up = async move { sender.send((current_executor(), is_cancelled())).unwrap() };
        let task = Task::new(body.finally(clean_up)).schedule_on(&pool);
        assert_eq!(blocking_wait(task.cancel_on(has_started)), Err(Cancelled));
        assert_eq!(seen.try_recv(), Ok((Some(pool.executor()), false)));
    });
}

#[test]
fn a_panic_in_clean_up_replaces_a_value_or_a_cancellation() {
    everywhere(|_| async {
        assert_eq!(panic_of(async {}.finally(async { throw("clean-up") })).await, "clean-up");
        let cancelled = pending::<()>().finally(async { throw("clean-up") }).cancel_on(yield_now());
        assert_eq!(panic_of(cancelled).await, "clean-up");
    });
}

#[test]
fn when_body_and_clean_up_both_panic_the_second_is_reported() {
    everywhere(|_| async {
        let (second, reported) = watched_message();
        let body: Task<()> = Task::new(async { throw("first") });
        assert_eq!(panic_of(body.finally(async { throw(second) })).await, "first");
        assert_eq!(reported.so_far().len(), 1);
    });
}

#[test]
fn a_destructors_panic_during_cancellation_is_reported_and_stops_nothing() {
    struct Bomb(String);

    impl Drop for Bomb {
        fn drop(&mut self) {
            throw(&self.0);
        }
    }

    everywhere(|log| async move {
        let (message, reported) = watched_message();
        let body = async {
            let _bomb = Bomb(message);
            pending::<()>().await;
        };
        assert_eq!(
            body.finally(log.slowly("cleaned")).cancel_on(yield_now()).await,
            Err(Cancelled)
        );
        assert_eq!((log.entries(), reported.so_far().len()), (vec!["cleaned"], 1));
    });
}

#[test]
fn a_release_gets_the_resource_and_learns_how_the_body_ended() {
    everywhere(|_| async {
        let (sender, released) = mpsc::channel();
        let using = |rest: Task<()>| {
            let sender = sender.clone();
            bracket(
                vec!["opened"],
                |resource| {
                    ScopedTask::new(async {
                        resource.push("used");
                        rest.await;
                    })
                },
                |resource, exit| async move {
                    yields(3).await;
                    sender.send((resource, exit)).unwrap();
                },
            )
        };
        using(Task::ready(())).await;
        assert_eq!(panic_of(using(Task::new(async { throw("body") }))).await, "body");
        assert_eq!(using(Task::new(pending())).cancel_on(yield_now()).await, Err(Cancelled));
        let exits = [Exit::Completed, Exit::Panicked, Exit::Cancelled];
        assert_eq!(Vec::from_iter(released.try_iter()), exits.map(|e| (vec!["opened", "used"], e)));
    });
}

#[test]
fn detached_work_lets_the_caller_go_and_runs_on_uncancelled() {
    everywhere(|log| async move {
        let inner = log.clone();
        let work = async move {
            inner.push("started");
            inner.until("caller gone").await;
            inner.on_drop(if is_cancelled() { "cancelled" } else { "value dropped" })
        };
        assert!(work.detach_on_cancel().cancel_on(log.until("started")).await.is_err());
        log.push("caller gone");
        log.until("value dropped").await;
    });
}

#[test]
fn work_that_could_detach_gives_its_result_if_it_ends_first() {
    everywhere(|_| async {
        let token = CancellationToken::new();
        let caller = async {
            token.cancel();
            async { 1 }.detach_on_cancel().await
        };
        assert_eq!(caller.with_cancellation(token.clone()).await, Ok(1));
        let failing: Task<()> = Task::new(async { throw("work") });
        assert_eq!(panic_of(failing.detach_on_cancel()).await, "work");
    });
}

#[test]
fn a_shutdown_spares_the_children_that_clean_up_starts() {
    watchdog(|| {
        let (pool, log) = (CpuThreadPool::new(1), Log::default());
        let child = log.slowly("child of the clean-up").schedule_on(&pool);
        // With no handle either, the task would be cancelled before the shutdown.
        let _handle = pool.spawn(log.hang("started", "cleaned").finally(child));
        blocking_wait(log.until("started"));
        pool.shutdown();
        assert_eq!(log.entries(), ["started", "cleaned", "child of the clean-up"]);
    });
}
