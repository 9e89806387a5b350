//! `scope`, `supervisor_scope` and `try_scope`.

use std::future::pending;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use cotask::{
    CancellationToken, Cancelled, CpuThreadPool, JobState, Scope, Task, TaskExt, blocking_wait,
    current_executor, is_cancelled, scope, supervisor_scope, try_scope,
};
use futures::FutureExt;

use crate::kit::{Log, everywhere, panic_of, throw, watched_message, yields};
use crate::support::stepper::Stepper;
use crate::support::watchdog;

/// Launches two children that need async clean-up, and waits until both have started.
async fn launch_two_that_hang(s: &Scope, log: &Log) {
    s.launch(log.hang("a", "a cleaned"));
    s.launch(log.hang("b", "b cleaned"));
    log.until("a").await;
    log.until("b").await;
}

const BOTH_CLEANED: [&str; 4] = ["a", "a cleaned", "b", "b cleaned"];

#[test]
fn a_scope_returns_its_borrowing_bodys_value_after_all_its_children() {
    everywhere(|log| async move {
        let borrowed = String::from("value");
        let value = scope(|s| {
            let (log, borrowed) = (&log, &borrowed);
            async move {
                s.launch(log.until("body done").then({
                    let child = log.slowly("child");
                    |()| child
                }));
                log.push("body done");
                borrowed.as_str()
            }
        });
        assert_eq!(value.await, "value");
        assert_eq!(log.entries(), ["body done", "child"]);
    });
}

#[test]
fn the_body_starts_in_place_and_children_are_queued_in_order() {
    watchdog(|| {
        let log = &Log::default();
        blocking_wait(scope(|s| async move {
            s.launch(log.note("first"));
            s.launch(log.note("second"));
            log.push("body");
        }));
        assert_eq!(log.entries(), ["body", "first", "second"]);
    });
}

#[test]
fn children_on_a_pool_run_in_parallel() {
    watchdog(|| {
        let (pool, both) = (CpuThreadPool::new(2), Arc::new(Barrier::new(2)));
        let meeting = scope(|s| async move {
            let children = [both.clone(), both].map(|both| {
                s.spawn(async move {
                    both.wait();
                    current_executor()
                })
            });
            cotask::collect_all(children).await
        });
        assert_eq!(blocking_wait(pool.spawn(meeting)), vec![Some(pool.executor()); 2]);
    });
}

#[test]
fn with_no_executor_children_run_in_place() {
    watchdog(|| {
        let child = async { (thread::current().id(), current_executor()) };
        let seen = futures::executor::block_on(scope(|s| s.spawn(child)));
        assert_eq!(seen, (thread::current().id(), None));
    });
}

#[test]
fn a_childs_panic_cancels_the_rest_and_is_rethrown_after_their_clean_up() {
    everywhere(|log| async move {
        let log = &log;
        let failing = scope(|s| async move {
            launch_two_that_hang(&s, log).await;
            let _never_awaited = s.spawn(log.fail_after("b", "child"));
            pending::<()>().await;
        });
        assert_eq!(panic_of(failing).await, "child");
        assert_eq!(log.sorted(), BOTH_CLEANED);
        assert!(!is_cancelled(), "the caller is unaffected");
    });
}

#[test]
fn a_childs_panic_beats_the_bodys_value() {
    everywhere(|log| async move {
        let failing = scope(|s| async move {
            s.launch(log.fail_after("returning", "child"));
            log.push("returning");
            1
        });
        assert_eq!(panic_of(failing).await, "child");
    });
}

#[test]
fn awaiting_a_child_that_panics_rethrows_it_once_from_the_scope() {
    everywhere(|_| async {
        let (message, reported) = watched_message();
        let thrown = message.clone();
        let failing = scope(|s| s.spawn(Task::<()>::new(async { throw(thrown) })));
        assert_eq!(panic_of(failing).await, message);
        assert!(reported.so_far().is_empty());
    });
}

#[test]
fn the_bodys_panic_cancels_the_children_even_under_a_supervisor() {
    everywhere(|_| async {
        for open in [scope, supervisor_scope] {
            let log = &Log::default();
            let body: Box<dyn FnOnce(Scope) -> _ + Send> = Box::new({
                let log = log.clone();
                |s| {
                    Task::<()>::new(async move {
                        launch_two_that_hang(&s, &log).await;
                        throw("body")
                    })
                }
            });
            assert_eq!(panic_of(open(body)).await, "body");
            assert_eq!(log.sorted(), BOTH_CLEANED);
        }
    });
}

#[test]
fn of_two_panics_one_is_rethrown_and_the_other_reported() {
    everywhere(|log| async move {
        let (second, reported) = watched_message();
        let failing = scope(|s| async move {
            s.launch(log.hang("started", "cleaned").finally(async { throw(second) }));
            s.launch(log.fail_after("started", "first"));
        });
        assert_eq!(panic_of(failing).await, "first");
        assert_eq!(reported.so_far().len(), 1);
    });
}

#[test]
fn under_a_supervisor_a_panic_goes_to_the_handle_or_the_hook_and_no_further() {
    everywhere(|log| async move {
        let ((message, reported), log) = (watched_message(), &log);
        supervisor_scope(|s| async move {
            let sibling = s.spawn(log.until("failed"));
            log.push("go");
            assert_eq!(panic_of(s.spawn(log.fail_after("go", "awaited"))).await, "awaited");
            s.launch(log.fail_after("go", &message)).join().await;
            drop(s.spawn(log.fail_after("go", &message)));
            log.push("failed");
            sibling.await;
        })
        .await;
        assert_eq!(reported.wait_for(2).len(), 2);
    });
}

#[test]
fn cancelling_the_caller_cancels_the_children_and_drops_an_idle_body_at_once() {
    everywhere(|log| async move {
        let log = &log;
        let open = supervisor_scope(|s| async move {
            let _local = log.on_drop("body");
            s.launch(log.note("started").then(|()| pending()).finally(log.until("body")));
            pending::<()>().await;
        });
        assert_eq!(open.cancel_on(log.until("started")).await, Err(Cancelled));
        assert_eq!(log.entries(), ["started", "body"]);
    });
}

#[test]
fn a_scope_whose_children_were_cut_short_does_not_give_its_value() {
    everywhere(|log| async move {
        let child = log.hang("started", "cleaned");
        let open = scope(|s| async move { _ = s.launch(child) });
        assert_eq!(open.cancel_on(log.until("started")).await, Err(Cancelled));
    });
}

#[test]
fn a_panic_in_a_childs_clean_up_beats_the_callers_cancellation() {
    everywhere(|log| async move {
        let child = log.hang("started", "cleaned").finally(async { throw("clean-up") });
        let open = scope(|s| async move { _ = s.launch(child) });
        assert_eq!(panic_of(open.cancel_on(log.until("started"))).await, "clean-up");
    });
}

#[test]
fn a_scope_opened_by_a_cancelled_caller_runs_its_body_but_no_child() {
    everywhere(|log| async move {
        let (token, log) = (CancellationToken::new(), &log);
        let caller = async {
            token.cancel();
            assert_eq!(scope(|_| async { 1 }).await, 1);
            scope(|s| async move {
                s.launch(log.note("child"));
                log.push("body");
            })
            .await;
        };
        let began = Instant::now();
        assert_eq!(caller.with_cancellation(token.clone()).await, Err(Cancelled));
        // A cancelled caller that stalls for a whole time slice is rightly dropped on the way.
        let has_stalled = began.elapsed() > Duration::from_millis(1);
        assert!(log.entries() == ["body"] || (has_stalled && log.entries().is_empty()));
    });
}

#[test]
fn scope_cancel_stops_present_and_future_children_but_not_the_body() {
    everywhere(|log| async move {
        let log = &log;
        let value = scope(|s| async move {
            launch_two_that_hang(&s, log).await;
            s.cancel();
            assert_eq!(s.launch(log.note("late")).state(), JobState::Cancelled);
            yields(3).await;
            is_cancelled()
        });
        assert!(!value.await);
        assert_eq!(log.sorted(), BOTH_CLEANED);
    });
}

#[test]
fn a_child_launched_after_the_scope_has_ended_never_runs() {
    everywhere(|log| async move {
        let escaped = scope(|s| async { s }).await;
        assert_eq!(escaped.launch(log.note("late")).state(), JobState::Cancelled);
        assert_eq!(escaped.launch_lazy(log.note("late")).state(), JobState::Cancelled);
        yields(3).await;
        assert!(log.entries().is_empty());
    });
}

#[test]
fn an_unstarted_lazy_job_is_cancelled_only_when_the_rest_has_ended() {
    everywhere(|log| async move {
        let log = &log;
        let unstarted = scope(|s| async move {
            let (lazy, returned) =
                (s.launch_lazy(log.slowly("started late")), log.until("returned"));
            s.launch(async move {
                returned.await;
                yields(3).await;
                lazy.start();
            });
            let unstarted = s.launch_lazy(log.note("never"));
            log.push("returned");
            unstarted
        });
        assert_eq!(unstarted.await.state(), JobState::Cancelled);
        assert_eq!(log.entries(), ["returned", "started late"]);
    });
}

#[test]
fn a_try_scope_gives_the_first_error_after_the_clean_up() {
    everywhere(|_| async {
        for is_from_child in [true, false] {
            let log = &Log::default();
            let failing = try_scope(|s| async move {
                s.launch(log.hang("started", "cleaned").map(Ok));
                log.until("started").await;
                if is_from_child {
                    Ok(s.spawn(async { Err::<u8, _>("child") }).await)
                } else {
                    Err("body")
                }
            });
            assert_eq!(failing.await, Err(if is_from_child { "child" } else { "body" }));
            assert_eq!(log.entries(), ["started", "cleaned"]);
        }
        let sum = try_scope(|s| async move { Ok::<_, ()>(s.spawn(async { Ok(1) }).await + 1) });
        assert_eq!(sum.await, Ok(2));
    });
}

#[test]
fn cancelling_a_try_scope_stops_its_children_and_is_no_error() {
    everywhere(|log| async move {
        let outcome = try_scope(async |s| {
            s.launch(log.hang("started", "cleaned").map(Ok::<(), ()>));
            log.until("started").await;
            s.cancel();
            Ok(7)
        });
        assert_eq!(outcome.await, Ok(7));
        assert_eq!(log.entries(), ["started", "cleaned"]);
    });
}

#[test]
fn with_no_executor_a_scope_whose_children_all_wait_does_not_wake_itself() {
    watchdog(|| {
        let (promise, value) = cotask::promise();
        let waiting = Stepper::suspended(scope(|s| s.spawn(value)));
        promise.set_value(7).unwrap();
        assert_eq!(waiting.finish(), 7);
    });
}
