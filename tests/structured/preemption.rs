//! When a task that never suspends is made to yield, and when it is not.

use std::future::pending;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use cotask::{
    CancellationToken, CpuThreadPool, ManualExecutor, Task, TaskExt, blocking_wait, collect_all,
    collect_any, collect_tuple, current_executor, promise, scope, sleep, sleep_until, timeout,
    timeout_at, yield_now,
};
use cotask_task::__internal::inject_yields;
use futures::{FutureExt, StreamExt, stream};

use crate::kit::{Setting, everywhere, poll_once, with_injected_yields, yields};
use crate::support::chains::nested;
use crate::support::tally::Tally;
use crate::support::{scaled, scaled_nesting, watchdog};

#[test]
fn a_cancelled_job_is_not_made_to_yield_under_another_waker_without_data() {
    let token = CancellationToken::new();
    let busy = async {
        token.cancel();
        let began = Instant::now();
        while began.elapsed() < Duration::from_millis(20) {
            assert_eq!(Task::ready(1).now_or_never(), Some(1));
        }
    };
    let busy = pin!(busy.with_cancellation(token.clone()));
    assert_eq!(busy.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(Ok(())));
}

/// Awaits ready tasks until `stops` has been bumped.
async fn busy_until(stops: &Tally) {
    while stops.get() == 0 {
        Task::ready(()).await;
    }
}

#[test]
fn a_busy_branch_makes_way_for_another_branch_of_its_task_that_was_woken() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        blocking_wait(pool.spawn(async {
            // One is woken by the task itself, and one by the timer's thread.
            for wake in [Task::new(yield_now()), Task::new(sleep(Duration::from_millis(5)))] {
                let stops = Tally::default();
                futures::join!(wake.map(|()| stops.bump()), busy_until(&stops));
            }
        }));
    });
}

#[test]
fn a_blocked_threads_task_is_not_made_to_yield() {
    let mut busy = pin!(async {
        let began = Instant::now();
        while began.elapsed() < Duration::from_millis(20) {
            Task::ready(()).await;
        }
    });
    assert!(blocking_wait(poll_once(&mut busy)).is_ready());
}

#[test]
fn a_blocked_threads_task_makes_way_for_a_task_that_it_has_started() {
    watchdog(|| {
        blocking_wait(async {
            Task::ready(()).await;
            let stops = Tally::default();
            let own = stops.clone();
            current_executor().unwrap().spawn(async move { own.bump() });
            busy_until(&stops).await;
        });
    });
}

/// Keeps one of a pool's workers wanted, for as long as the guard lives.
fn busy_neighbour(pool: &CpuThreadPool) -> impl Sized + use<> {
    let neighbour = async {
        loop {
            yield_now().await;
        }
    };
    pool.spawn(neighbour).cancel_on_drop()
}

#[test]
fn a_forced_yield_never_times_out_a_result_that_is_there() {
    watchdog(|| {
        let (pool, past) = (CpuThreadPool::new(1), Instant::now());
        let _neighbour = busy_neighbour(&pool);
        let finished = || {
            let (promise, handle) = promise();
            promise.set_value(()).unwrap();
            handle
        };
        blocking_wait(pool.spawn(async move {
            for _ in 0..scaled(20_000) {
                timeout_at(past, finished()).await.unwrap();
                timeout_at(past, Task::new(finished())).await.unwrap();
                timeout_at(past, collect_all([finished(), finished()])).await.unwrap();
            }
        }));
    });
}

#[test]
fn injected_yields_fall_on_some_awaits_and_not_on_all() {
    watchdog(|| {
        let executor = ManualExecutor::new();
        inject_yields(Some(1));
        executor.spawn(async {
            for _ in 0..1000 {
                Task::ready(()).await;
            }
        });
        let steps = executor.drain();
        assert!((150..350).contains(&steps), "{steps}");
    });
}

#[test]
fn a_forced_yield_neither_lets_a_signal_win_nor_shuts_it_out() {
    with_injected_yields(200, || {
        let executor = ManualExecutor::new();
        assert!(executor.block_on(async {}.shield().cancel_on(yield_now())).is_ok());
        assert!(executor.block_on(pending::<()>().cancel_on(yields(3))).is_err());
    });
}

#[test]
fn a_task_is_still_made_to_yield_after_a_blocking_wait_inside_it() {
    everywhere(|_| async {
        let busy = async {
            // The pause lets a tick fall inside the wait.
            let pause = async { thread::sleep(Duration::from_millis(3)) };
            blocking_wait(pause.then(Task::ready));
            busy_until(&Tally::default()).await;
        };
        assert!(timeout(Duration::from_millis(5), busy).await.is_err());
    });
}

#[test]
fn a_forced_yield_does_not_decide_a_race() {
    with_injected_yields(200, || {
        let first = Task::new(async { Task::ready(()).await });
        let executor = ManualExecutor::new();
        assert_eq!(executor.block_on(collect_any([first, Task::ready(())])).0, 0);
        let first = Task::new(yield_now().then(Task::ready));
        assert_eq!(executor.block_on(collect_any([first, Task::new(yield_now())])).0, 0);
    });
}

#[test]
fn a_busy_child_of_a_race_does_not_keep_its_rival_from_starting() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let _neighbour = busy_neighbour(&pool);
        let busy = Task::new(async { busy_until(&Tally::default()).await });
        let race = collect_any([busy, Task::new(sleep(Duration::from_millis(1)))]);
        assert_eq!(blocking_wait(pool.spawn(race)).0, 1);
    });
}

#[test]
fn a_busy_child_of_a_collect_makes_way_for_a_sibling_that_was_woken() {
    everywhere(|_| async {
        let stops = Tally::default();
        let woken = sleep(Duration::from_millis(2)).map(|()| stops.bump());
        collect_tuple((woken, busy_until(&stops))).await;
    });
}

#[test]
fn a_busy_scope_body_makes_way_for_its_child_on_the_same_thread() {
    everywhere(|_| {
        scope(|s| async move {
            let stops = Tally::default();
            let own = stops.clone();
            s.launch(async move { _ = own.bump() });
            busy_until(&stops).await;
        })
    });
}

#[test]
fn a_timeout_ends_work_that_never_suspends_within_a_few_steps() {
    type Work = fn(Tally) -> Task<()>;

    fn step(steps: &Tally) -> impl Future<Output = ()> + use<> {
        let steps = steps.clone();
        async move {
            thread::sleep(Duration::from_millis(1));
            steps.bump();
        }
    }

    fn for_ever<F: Future + Send>(next: impl Fn() -> F + Send + 'static) -> Task<()> {
        Task::new(async move {
            loop {
                next().await;
            }
        })
    }

    let works: [Work; 6] = [
        |steps| for_ever(move || Task::new(step(&steps))),
        |steps| for_ever(move || step(&steps).shield()),
        |steps| for_ever(move || timeout(Duration::MAX, step(&steps))),
        |steps| Task::new(collect_all((0..30_000).map(|_| step(&steps))).map(drop)),
        |steps| {
            let busy = for_ever(move || Task::new(step(&steps)));
            Task::new(stream::iter([busy]).buffer_unordered(2).collect())
        },
        |steps| {
            let past = Instant::now();
            for_ever(move || step(&steps).then(move |()| sleep_until(past)))
        },
    ];
    for work in works {
        for (setting, depth) in Setting::ALL.into_iter().zip([0, 1000, 0]) {
            let steps = Tally::default();
            let work = nested(scaled_nesting(depth), work(steps.clone()));
            let timed = Task::new(timeout(Duration::from_millis(10), work));
            assert!(watchdog(move || setting.run(&CpuThreadPool::new(1), timed)).is_err());
            // A loaded machine can hold the timer thread back for a while.
            assert!(steps.get() < 250, "{} steps in {setting:?}", steps.get());
        }
    }
}
