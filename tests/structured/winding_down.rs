//! Branches that run side by side wind down each on its own, and nothing starts but clean-up.

use std::future::{pending, poll_fn, ready};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use async_lock::Mutex;
use cotask::{
    CancellationToken, Cancelled, CpuThreadPool, Exception, Exit, JobState, ManualExecutor,
    ScopedTask, Task, TaskExt, TimedOut, blocking_wait, bracket, collect_all, collect_all_windowed,
    collect_any, collect_tuple, scope, sleep, supervisor_scope, timeout, try_collect_all,
    try_scope, yield_now,
};
use futures::future::{join, select};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::cancellers::{cancel_each_way, until_cancelled};
use crate::kit::{
    Log, everywhere, fired_token, poll_once, seconds, simulate, with_injected_yields, yields,
};
use crate::support::chains::nested;
use crate::support::tally::Tally;
use crate::support::{scaled, watchdog};

type Pair = fn(Task<()>, Task<()>) -> Task<()>;

/// Every way to run two tasks side by side.
const SIDE_BY_SIDE: [Pair; 12] = [
    |a, b| Task::new(collect_all([a, b]).map(drop)),
    |a, b| Task::new(collect_all_windowed([a, b], 2).map(drop)),
    |a, b| Task::new(collect_any([a, b]).map(drop)),
    |a, b| Task::new(collect_tuple((a, b)).map(drop)),
    |a, b| Task::new(try_collect_all([a, b].map(|it| it.map(Ok::<_, ()>))).map(drop)),
    |a, b| Task::new(scope(|s| (s.launch(a), b).1)),
    |a, b| Task::new(supervisor_scope(|s| (s.launch(a), b).1)),
    |a, b| Task::new(try_scope(|s| (s.launch(a.map(Ok::<_, ()>)), b.map(Ok)).1).map(drop)),
    |a, b| Task::new(scope(|s| ready((s.launch(a), s.launch(b)))).map(drop)),
    |a, b| Task::new(async { _ = futures::join!(a, b) }),
    |a, b| Task::new(join(timeout(seconds(1 << 30), a), timeout(seconds(1 << 30), b)).map(drop)),
    |a, b| Task::new(join(join(a, ready(())), Task::new(join(ready(()), b))).map(drop)),
];

/// Tries a branch that only holds something beside one whose clean-up needs it, in both orders.
fn check_side_by_side(make: fn(Log) -> [Task<()>; 2]) {
    for pair in SIDE_BY_SIDE {
        for is_swapped in [false, true] {
            let both = |log| {
                let [a, b] = make(log);
                if is_swapped { pair(b, a) } else { pair(a, b) }
            };
            cancel_each_way(both, |log| assert!(log.entries().contains(&"cleaned")));
        }
    }
}

#[test]
fn clean_up_can_take_a_lock_that_a_sibling_holds() {
    check_side_by_side(|log| {
        let (lock, own_log) = (Arc::new(Mutex::new(())), log.clone());
        let holder = lock.lock_arc().then(async move |_held| {
            own_log.push("locked");
            pending().await
        });
        let body = log.until("locked").then({
            let started = log.note("started");
            |()| started.then(|()| pending())
        });
        let clean_up = lock.lock_arc().map(move |_| log.push("cleaned"));
        [Task::new(holder), Task::new(body.finally(clean_up))]
    });
}

#[test]
fn a_shield_can_drain_a_channel_whose_sender_a_sibling_holds() {
    check_side_by_side(|log| {
        let (sender, receiver) = async_channel::unbounded();
        let producer = async move {
            sender.send(()).await.unwrap();
            pending().await
        };
        let consumer = async move {
            while receiver.recv().await.is_ok() {
                log.push("started");
            }
            log.push("cleaned");
        };
        [Task::new(producer), Task::new(consumer.shield().then(|()| pending()))]
    });
}

#[test]
fn a_frame_outlives_the_shield_that_it_awaits_through_any_combinator() {
    let wrappers: [fn(Task<()>) -> Task<()>; 5] = [
        |work| work,
        |work| Task::new(FuturesUnordered::from_iter([work, Task::new(pending())]).collect()),
        |work| Task::new(select(work, pending::<()>()).map(drop)),
        |work| {
            Task::new(
                collect_all([FuturesUnordered::from_iter([work]).collect()]).map(|_: Vec<()>| ()),
            )
        },
        |work| Task::new(scope(|s| s.spawn(work))),
    ];
    for wrap in wrappers {
        let make = |log: Log| {
            let shielded = until_cancelled(log.clone()).then({
                let done = log.note("shield");
                |()| done
            });
            let work = wrap(Task::new(shielded.shield()));
            Task::new(async move {
                let _local = log.on_drop("local");
                work.await;
                pending().await
            })
        };
        cancel_each_way(make, |log| assert_eq!(log.entries()[2..], ["shield", "local"]));
    }
}

#[test]
fn a_shield_in_a_combinator_that_is_no_longer_polled_does_not_keep_its_frame() {
    let make = |log: Log| {
        Task::new(async move {
            let mut forgotten = FuturesUnordered::from_iter([log.until("local").shield()]);
            let _local = log.on_drop("local");
            assert!(poll_once(&mut forgotten.next()).await.is_pending());
            log.push("started");
            pending().await
        })
    };
    cancel_each_way(make, |log| assert!(log.entries().contains(&"local")));
}

#[test]
fn a_loop_of_shields_or_brackets_ends_after_the_present_step() {
    let steps: [fn(Log) -> Task<()>; 4] = [
        |log| Task::new(until_cancelled(log).shield()),
        |log| Task::new(async {}.finally(until_cancelled(log))),
        |log| Task::new(bracket(log, |_| ScopedTask::ready(()), |log, _| until_cancelled(log))),
        |log| Task::new(collect_all([until_cancelled(log).shield()]).map(drop)),
    ];
    for (index, step) in steps.into_iter().enumerate() {
        let make = |log: Log| {
            Task::new(async move {
                loop {
                    step(log.clone()).await;
                    log.push("step");
                }
            })
        };
        // The next `finally` or `bracket` runs only its clean-up.
        let last: &[_] = if matches!(index, 1 | 2) { &["step", "started"] } else { &["step"] };
        cancel_each_way(make, |log| assert_eq!(log.entries()[2..], *last));
    }
}

#[test]
fn a_select_loop_that_keeps_arming_clean_up_or_opening_scopes_ends() {
    let rivals: [fn() -> Task<()>; 2] =
        [|| Task::new(pending().finally(yields(10))), || Task::new(scope(|_| pending()))];
    for rival in rivals {
        let make = |log: Log| {
            Task::new(async move {
                until_cancelled(log).shield().await;
                loop {
                    select(rival(), yield_now()).await;
                }
            })
        };
        cancel_each_way(make, drop);
    }
}

#[test]
fn under_a_cancellation_nothing_starts_but_clean_up() {
    type Starter<'a> = &'a (dyn Fn(Task<()>, Task<()>) -> Task<()> + Sync);

    everywhere(|_| async {
        let pool = CpuThreadPool::new(1);
        let starters: [Starter<'_>; 6] = [
            &|body, clean_up| Task::new(body.finally(clean_up)),
            &|body, clean_up| Task::new(bracket((), |()| body.into(), |(), _| clean_up)),
            &|body, clean_up| Task::new(join(body.shield(), clean_up).map(drop)),
            &|body, clean_up| Task::new(join(body.schedule_on(&pool), clean_up).map(drop)),
            &|body, clean_up| Task::new(join(collect_all([body]), clean_up).map(drop)),
            &|body, clean_up| Task::new(scope(|s| (s.launch(body), clean_up).1)),
        ];
        for start in starters {
            let (log, token) = (Log::default(), CancellationToken::new());
            let caller = async {
                token.cancel();
                start(log.note("body"), log.note("clean-up")).await;
            };
            assert_eq!(caller.with_cancellation(token.clone()).await, Err(Cancelled));
            assert_eq!(log.entries(), ["clean-up"]);
        }
    });
}

#[test]
fn every_value_of_a_large_cancelled_collect_arrives() {
    let count = scaled(if cfg!(debug_assertions) { 3000 } else { 10_000 });
    // Under a sanitizer the time slice does not grow with the stack, so a deep poll gets little done.
    let count = if cfg!(cotask_sanitize) { 200 } else { count };
    let make = |log: Log| {
        let (gate, begun) = (CancellationToken::new(), Tally::default());
        let child = |n| {
            let (opened, begun, log) = (gate.cancelled(), begun.clone(), log.clone());
            let opener = (n + 1 == count).then(|| gate.clone());
            let shielded = async move {
                begun.bump();
                if let Some(gate) = opener {
                    until_cancelled(log).await;
                    gate.cancel();
                }
                opened.await;
                n
            };
            // The awaits of tasks are where a forced yield can fall.
            Task::new(async { Task::ready(shielded.shield().await).await })
        };
        let all = collect_all((0..count).map(child));
        Task::new(async move { assert!(Task::ready(all.await).await.into_iter().eq(0..count)) })
    };
    cancel_each_way(make, |log| assert!(log.entries().contains(&"returned")));
}

#[test]
fn a_value_is_passed_up_through_jobs_that_are_each_made_to_yield_on_the_way() {
    async fn after_a_slow_step<T: Send + 'static>(value: impl Future<Output = T>) -> T {
        let value = value.await;
        thread::sleep(Duration::from_millis(3));
        Task::ready(value).await
    }

    let make = |log: Log| {
        let child = after_a_slow_step(until_cancelled(log).shield());
        let parent = after_a_slow_step(collect_all([child]));
        Task::new(after_a_slow_step(collect_all([parent])).map(drop))
    };
    cancel_each_way(make, |log| assert!(log.entries().contains(&"returned")));
}

#[test]
fn the_value_of_a_scopes_child_reaches_the_body_that_awaits_it() {
    let child = sleep(seconds(2)).map(|()| 7).shield();
    assert_eq!(simulate(timeout(seconds(1), scope(|s| s.spawn(child)))), (Ok(7), seconds(2)));
}

#[test]
fn a_timeout_around_the_handle_of_a_cancelled_child_ends_only_the_wait() {
    let waited = simulate(scope(|s| async move {
        let (began, child) = (cotask::now(), s.spawn(pending::<()>().finally(sleep(seconds(9)))));
        yield_now().await;
        s.cancel();
        (timeout(seconds(1), child).await, cotask::now() - began)
    }));
    assert_eq!(waited.0, (Err(TimedOut), seconds(1)));
}

#[test]
fn a_task_that_the_cancelled_body_only_borrows_survives() {
    let rests: [fn() -> Task<()>; 3] = [
        || Task::new(sleep(seconds(5))),
        || Task::new(timeout(seconds(60), sleep(seconds(5))).map(Result::unwrap)),
        || Task::new(join(sleep(seconds(5)), ready(())).map(drop)),
    ];
    for rest in rests {
        let (_, elapsed) = simulate(async move {
            let mut task = Task::new(sleep(seconds(2)).shield().then(move |()| rest()));
            assert_eq!(timeout(seconds(1), &mut task).await, Err(TimedOut));
            task.await;
        });
        assert_eq!(elapsed, seconds(7));
    }

    let (_, elapsed) = simulate(async {
        let mut task = Task::new(sleep(seconds(5)));
        let beside_a_shield = join(&mut task, sleep(seconds(2)).shield());
        assert_eq!(timeout(seconds(1), beside_a_shield).await, Err(TimedOut));
        task.await;
    });
    assert_eq!(elapsed, seconds(5));
}

#[test]
fn a_task_that_a_cancelled_task_shares_with_another_survives() {
    let (_, elapsed) = simulate(async {
        let shared = Task::new(sleep(seconds(5))).shared();
        let beside_a_shield = Task::new(join(shared.clone(), sleep(seconds(2)).shield()));
        assert_eq!(timeout(seconds(1), beside_a_shield).await, Err(TimedOut));
        shared.await;
    });
    assert_eq!(elapsed, seconds(5));
}

#[test]
fn a_task_that_a_cancelled_task_has_from_a_mutex_survives() {
    let (_, elapsed) = simulate(async {
        let shared = Arc::new(Mutex::new(Task::new(sleep(seconds(5)))));
        let user = shared.lock_arc().then(async |mut task| {
            join(&mut *task, sleep(seconds(2)).shield()).await;
        });
        assert_eq!(timeout(seconds(1), Task::new(user)).await, Err(TimedOut));
        (&mut *shared.lock().await).await;
    });
    assert_eq!(elapsed, seconds(5));
}

#[test]
fn a_task_in_a_brackets_resource_survives_until_the_release() {
    let (_, elapsed) = simulate(async {
        let used = bracket(
            Task::new(sleep(seconds(5))),
            |task| ScopedTask::new(join(task, sleep(seconds(2)).shield())),
            |task, _| task,
        );
        assert_eq!(timeout(seconds(1), Task::new(used)).await, Err(TimedOut));
    });
    assert_eq!(elapsed, seconds(5));
}

#[test]
fn a_task_that_is_lent_to_a_cancelled_task_survives() {
    let (_, elapsed) = simulate(async {
        let mut task = nested(2, Task::new(sleep(seconds(5))));
        let borrower = ScopedTask::new(join(&mut task, sleep(seconds(2)).shield()));
        assert_eq!(timeout(seconds(1), borrower).await, Err(TimedOut));
        task.await;
    });
    assert_eq!(elapsed, seconds(5));
}

#[test]
fn borrowed_work_that_was_cancelled_says_so_when_it_is_awaited_again() {
    simulate(async {
        let mut guarded = pin!(pending::<()>().finally(async {}));
        assert_eq!(timeout(seconds(1), &mut guarded).await, Err(TimedOut));
        assert!(guarded.await_try().await.unwrap_err().is_cancelled());
    });
}

#[test]
fn a_borrowed_timeout_whose_work_was_cancelled_times_out_if_it_is_late_enough() {
    for (pause, is_late) in [(0, false), (10, true)] {
        simulate(async move {
            let mut timed = pin!(timeout(seconds(5), pending::<()>().finally(async {})));
            let beside_a_shield = join(&mut timed, sleep(seconds(2)).shield());
            assert_eq!(timeout(seconds(1), beside_a_shield).await, Err(TimedOut));
            sleep(seconds(pause)).await;
            match timed.await_try().await {
                Ok(result) => assert!(is_late && result == Err(TimedOut)),
                Err(exception) => assert!(!is_late && exception.is_cancelled()),
            }
        });
    }
}

#[test]
fn a_shield_that_nothing_can_wake_does_not_hold_up_a_cancelled_task() {
    let log = Log::default();
    let held = log.on_drop("dropped");
    simulate(scope(|s| async move {
        let job = s.launch(pending::<()>().map(|()| drop(held)).shield());
        yield_now().await;
        job.cancel();
    }));
    assert_eq!(log.entries(), ["dropped"]);
}

#[test]
fn a_hidden_shield_stops_holding_the_frame_whenever_that_stops_awaiting_it() {
    for polls in 1..12 {
        let log = Log::default();
        let (guard, shield) = (log.on_drop("dropped"), log.until("dropped").shield());
        let mut left = polls;
        let counted_polls = poll_fn(move |_| {
            left -= 1;
            if left == 0 { Poll::Ready(()) } else { Poll::Pending }
        });
        let body = async move {
            let (_guard, mut set) = (guard, FuturesUnordered::from_iter([shield]));
            select(set.next(), counted_polls).await;
            pending::<()>().await;
        };
        assert_eq!(simulate(timeout(seconds(1), body)).0, Err(TimedOut));
    }
}

#[test]
fn a_task_in_a_join_that_is_made_to_yield_is_not_taken_for_idle() {
    with_injected_yields(100, || {
        let log = Log::default();
        let delivered = nested(10, log.note("delivered"));
        let receiver = Task::new(sleep(seconds(2)).shield().then(|()| delivered));
        let both = join(receiver, sleep(seconds(3)).shield());
        assert!(ManualExecutor::new().block_on(timeout(seconds(1), both)).is_ok());
        assert_eq!(log.entries(), ["delivered"]);
    });
}

#[test]
fn a_hidden_shield_holds_the_job_that_it_has_been_moved_to() {
    let (result, elapsed) = simulate(async {
        let shield = sleep(seconds(2)).then(|()| sleep(seconds(3))).shield();
        let mut set = FuturesUnordered::from_iter([shield]);
        assert!(poll_once(&mut set.next()).await.is_pending());
        timeout(seconds(3), set.count()).await
    });
    assert_eq!((result, elapsed), (Ok(1), seconds(5)));
}

#[test]
fn a_collect_starts_nothing_however_many_tokens_stand_between_it_and_the_cancellation() {
    fn beneath_tokens(count: usize, task: Task<()>) -> Task<()> {
        let wrap = |task: Task<()>| task.with_cancellation(CancellationToken::new()).map(drop);
        (0..count).fold(task, |task, _| Task::new(wrap(task)))
    }

    for tokens in 0..12 {
        for is_cancelled in [false, true] {
            let (log, token) = (Log::default(), CancellationToken::new());
            let (child, own) = (log.note("started"), token.clone());
            let collect = Task::new(async move {
                is_cancelled.then(|| own.cancel());
                collect_all([child]).await;
            });
            _ = simulate(beneath_tokens(tokens, collect).with_cancellation(token));
            assert_eq!(log.entries().is_empty(), is_cancelled, "beneath {tokens} tokens");
        }
    }
}

#[test]
fn a_cancelled_waiter_on_a_shared_task_that_was_cancelled_too_ends_without_a_panic() {
    let (result, _) = simulate(scope(|s| async move {
        let (token, shared) = (CancellationToken::new(), s.spawn(pending::<()>()).shared());
        s.cancel();
        async { (token.cancel(), shared.await) }.with_cancellation(token.clone()).await
    }));
    assert_eq!(result, Err(Cancelled));
}

#[test]
fn a_bracket_that_is_never_polled_is_released_once_before_its_scope_ends() {
    everywhere(|_| async {
        let pool = CpuThreadPool::new(1);
        for way in 0..6 {
            let log = &Log::default();
            let (body, release) = (log.note("body"), log.slowly("released"));
            let guarded = bracket(
                (),
                |()| body.into(),
                |(), exit| {
                    assert_eq!(exit, Exit::Cancelled);
                    release
                },
            );
            let pool = &pool;
            let opened = scope(|s| async move {
                match way {
                    0 => s.launch_lazy(guarded).cancel(),
                    1 => drop(s.launch_lazy(guarded)),
                    2 => return Some(s.launch_lazy(guarded)),
                    3 => drop((s.cancel(), s.launch(guarded))),
                    4 => drop(guarded.with_cancellation(fired_token()).await),
                    _ => drop(Task::new(guarded).schedule_on(pool)),
                }
                None
            });
            let _kept = opened.await;
            assert_eq!(log.entries(), ["released"], "in way {way}");
        }
    });
}

#[test]
fn a_job_that_is_cancelled_in_the_queue_ends_after_its_release() {
    let log = Log::default();
    let release = log.slowly("released");
    simulate(scope(|s| async move {
        let job = s.launch(bracket((), |()| ScopedTask::ready(()), |(), _| release));
        job.cancel();
        assert_eq!(job.state(), JobState::Cancelling);
        job.join().await;
        assert_eq!(log.entries(), ["released"]);
    }));
}

#[test]
fn a_blocking_wait_does_not_stay_for_work_that_it_has_detached() {
    watchdog(|| {
        let wrappers: [fn(Task<()>) -> Task<()>; 2] =
            [|work| work, |work| Task::new(scope(|s| s.spawn(work)))];
        for wrap in wrappers {
            let log = Log::default();
            let (go, done) = (log.until("go"), log.note("done"));
            let work = log.note("started").then(|()| go).then(|()| done).detach_on_cancel();
            let waited = blocking_wait(wrap(Task::new(work)).cancel_on(log.until("started")));
            assert_eq!(waited, Err(Cancelled));
            log.push("go");
            blocking_wait(log.until("done"));
        }
    });
}

#[test]
fn clean_up_runs_inside_the_foreign_wrappers_above_it() {
    tokio::task_local!(static REQUEST: &'static str);

    let make = |log: Log| {
        let body = log.note("started").then(|()| pending());
        let clean_up = yields(2).map(move |()| log.push(REQUEST.get()));
        Task::new(REQUEST.scope("request", body.finally(clean_up)))
    };
    cancel_each_way(make, |log| assert!(log.entries().contains(&"request")));
}

#[test]
fn the_captures_of_a_child_that_is_dropped_unpolled_see_its_context() {
    struct Reader(Log);

    impl Drop for Reader {
        fn drop(&mut self) {
            self.0.push(cotask::TaskContext::read(|name: &&'static str| *name).unwrap_or("none"));
        }
    }

    let log = Log::default();
    drop(ready(Reader(log.clone())).with_value("value"));
    drop(ready(Reader(log.clone())).with_context(cotask::TaskContext::new().with("context")));
    assert_eq!(log.entries(), ["value", "context"]);
}

#[test]
fn a_panic_with_the_words_of_a_cancellation_is_none() {
    let thrown = |message: &'static str| Exception::from_panic(Box::new(message));
    assert!(!thrown("the task was cancelled").is_cancelled());
    assert!(!thrown("the promise was dropped without a value").is_broken_promise());

    let payload = Exception::from(Cancelled).into_panic();
    assert_eq!(payload.downcast_ref(), Some(&"the task was cancelled"));
    assert!(Exception::from_panic(payload).is_cancelled());
}

#[test]
fn a_guard_cancels_when_it_is_dropped_unless_it_was_disarmed() {
    let token = CancellationToken::new();
    drop(token.clone().cancel_on_drop().disarm());
    assert!(!token.is_cancelled());

    everywhere(|log| async move {
        let pool = CpuThreadPool::new(1);
        assert_eq!(pool.spawn(async { 1 }).cancel_on_drop().await, 1);
        let task = pool.spawn(log.hang("task", "task cleaned")).cancel_on_drop();
        let job = pool.spawn(log.hang("job", "job cleaned")).job().cancel_on_drop();
        join(log.until("task"), log.until("job")).await;
        drop((task, job));
        join(log.until("task cleaned"), log.until("job cleaned")).await;
    });
}
