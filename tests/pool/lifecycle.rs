//! Joining, shutting down and dropping a pool.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use cotask::{
    CpuThreadPool, ExecutorRef, Priority, Task, TaskExt, blocking_wait, current_executor,
    is_cancelled, sleep, yield_now,
};

use crate::fixtures::{
    counted_pool, ends_cancelled, eventually, gate, occupy, spawn_and_poll, with_each_size,
};
use crate::support::chains::{beneath, sum};
use crate::support::stepper::Stepper;
use crate::support::tally::{Tally, on_drop};
use crate::support::{Reported, scaled, watchdog};

/// The ways to stop that let tasks finish.
const GENTLY: [fn(CpuThreadPool); 3] =
    [drop, |pool| pool.join(), |pool| blocking_wait(pool.join_async())];

/// The ways to stop that cancel them.
const FIRMLY: [fn(CpuThreadPool); 2] = [
    |pool| pool.shutdown(),
    |pool| {
        let owner = AssertUnwindSafe(move || {
            let _pool = pool;
            panic!("with the pool in hand");
        });
        catch_unwind(owner).unwrap_err();
    },
];

/// Clean-up that has to suspend.
fn clean_up(done: &Tally) -> Task<()> {
    let done = done.clone();
    Task::new(async move {
        yield_now().await;
        sleep(Duration::from_millis(1)).await;
        done.bump();
    })
}

/// Waits, and then starts the next leg, `legs` times over.
fn relay(legs: usize, done: Tally) -> Task<()> {
    Task::new(async move {
        sleep(Duration::from_millis(1)).await;
        done.bump();
        if legs > 1 {
            current_executor().unwrap().spawn(relay(legs - 1, done));
        }
    })
}

#[test]
fn a_gentle_stop_finishes_queued_tasks_waiting_tasks_and_those_that_they_start() {
    with_each_size(|size| {
        for stop in GENTLY {
            let ((pool, started, stopped), done) = (counted_pool(size), Tally::default());
            for priority in [Priority::Low, Priority::Normal, Priority::High] {
                (0..10)
                    .for_each(|_| _ = pool.with_priority(priority).spawn(relay(5, done.clone())));
            }
            stop(pool);
            assert_eq!((done.get(), started.get(), stopped.get()), (150, size, size));
        }
    });
}

#[test]
fn a_gentle_stop_waits_for_a_task_that_is_away_on_another_pool() {
    with_each_size(|size| {
        let (pool, other, (key, gate)) = (CpuThreadPool::new(size), CpuThreadPool::new(1), gate());
        let handle = spawn_and_poll(&pool, Task::new(gate).schedule_on(&other));
        let closed = pool.join_async();
        assert_eq!(blocking_wait(pool.spawn(sum(3))), 6, "meanwhile it works as usual");
        assert!(!closed.is_ready());
        drop(key);
        blocking_wait(closed);
        assert!(Stepper::new(handle.await_try()).finish().is_ok());
    });
}

#[test]
fn a_gentle_stop_cancels_a_task_that_nothing_can_wake_and_runs_its_clean_up() {
    with_each_size(|size| {
        for stop in GENTLY {
            let (pool, done) = (CpuThreadPool::new(size), Tally::default());
            let stuck = || beneath(100, Task::new(pending::<()>())).finally(clean_up(&done));
            let handles = [spawn_and_poll(&pool, stuck()), pool.spawn(stuck())];
            stop(pool);
            assert_eq!(done.get(), 2);
            assert!(handles.into_iter().all(ends_cancelled));
        }
    });
}

#[test]
fn a_gentle_stop_cancels_a_parent_and_its_child_that_nothing_can_wake() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        let hop = pool.spawn(Task::new(pending::<()>()).schedule_on(&pool));
        let scope = pool.spawn(cotask::scope(|scope| async move {
            scope.launch(pending::<()>());
        }));
        pool.join();
        assert!(ends_cancelled(hop));
        assert!(scope.is_ready());
    });
}

#[test]
fn a_task_is_cancelled_when_its_last_waker_is_dropped_during_a_join() {
    with_each_size(|size| {
        let (pool, (sender, wakers)) = (CpuThreadPool::new(size), mpsc::channel());
        let handle = pool.spawn(std::future::poll_fn(move |cx| {
            sender.send(cx.waker().clone()).unwrap();
            std::task::Poll::<()>::Pending
        }));
        let waker = wakers.recv().unwrap();
        let closed = pool.join_async();
        eventually(|| pool.stats().idle == size);
        assert!(!handle.is_ready() && !closed.is_ready());
        drop((waker, wakers));
        blocking_wait(closed);
        assert!(ends_cancelled(handle));
    });
}

#[test]
fn a_firm_stop_cancels_waiting_and_yielding_tasks_and_runs_their_clean_up() {
    with_each_size(|size| {
        for stop in FIRMLY {
            let ((pool, _, stopped), done) = (counted_pool(size), Tally::default());
            let (_key, gate) = gate();
            let restless = Task::new(async {
                loop {
                    yield_now().await;
                }
            });
            let away = Task::new(sleep(Duration::from_secs(3600))).schedule_on(&pool);
            let handles = [beneath(100, Task::new(gate)), restless, Task::new(away)]
                .map(|task| spawn_and_poll(&pool, task.finally(clean_up(&done))));
            stop(pool);
            assert_eq!((done.get(), stopped.get()), (3, size));
            assert!(handles.into_iter().all(ends_cancelled));
        }
    });
}

#[test]
fn a_shutdown_tells_running_tasks_and_never_starts_queued_ones() {
    with_each_size(|size| {
        let (pool, running, drops) = (CpuThreadPool::new(size), Tally::default(), Tally::default());
        let busy = Vec::from_iter((0..size).map(|_| {
            let running = running.clone();
            pool.run(move || {
                running.bump();
                eventually(is_cancelled);
            })
        }));
        eventually(|| running.get() == size);
        let queued = Vec::from_iter((0..100).map(|_| {
            let capture = drops.bump_on_drop();
            pool.run(|| drop(capture))
        }));
        pool.shutdown();
        assert_eq!(drops.get(), 100);
        assert!(queued.into_iter().all(ends_cancelled));
        assert!(!busy.into_iter().any(ends_cancelled), "a value beats the cancellation");
    });
}

#[test]
fn a_shutdown_ends_a_join_that_would_never_end() {
    with_each_size(|size| {
        let (pool, (_key, gate)) = (CpuThreadPool::new(size), gate());
        let handle = spawn_and_poll(&pool, gate);
        let closed = pool.join_async();
        pool.shutdown();
        blocking_wait(closed);
        assert!(ends_cancelled(handle));
    });
}

#[test]
fn destructors_may_wake_and_start_tasks_during_a_shutdown() {
    with_each_size(|size| {
        let (pool, drops) = (CpuThreadPool::new(size), Tally::default());
        let (sender, started) = mpsc::channel();
        let (_first_key, mut next_gate) = gate();
        for _ in 0..scaled(100) {
            let (key, gate) = gate();
            let (executor, sender, capture) =
                (pool.executor(), sender.clone(), drops.bump_on_drop());
            let local = on_drop(move || {
                drop(key);
                sender.send(executor.spawn(async { drop(capture) })).unwrap();
            });
            let gate = std::mem::replace(&mut next_gate, gate);
            spawn_and_poll(&pool, async {
                let _local = local;
                gate.await;
            });
        }
        pool.shutdown();
        assert_eq!(drops.get(), scaled(100));
        assert_eq!(started.try_iter().filter(|handle| handle.is_ready()).count(), scaled(100));
    });
}

#[test]
fn work_that_is_sent_to_a_closed_pool_resolves_as_cancelled() {
    with_each_size(|size| {
        for stop in GENTLY.into_iter().chain(FIRMLY) {
            let (pool, drops) = (CpuThreadPool::new(size), Tally::default());
            let executors = [pool.executor(), pool.with_priority(Priority::High)];
            let bound = sum(1).schedule_on(&pool);
            stop(pool);
            assert!(blocking_wait(bound.await_try()).unwrap_err().is_cancelled());
            for executor in executors {
                let capture = drops.bump_on_drop();
                assert!(ends_cancelled(executor.spawn(async { drop(capture) })));
            }
            assert_eq!(drops.get(), 2);
        }
    });
}

#[test]
fn stopping_again_is_harmless_from_any_number_of_threads() {
    with_each_size(|size| {
        let (pool, _, stopped) = counted_pool(size);
        thread::scope(|scope| {
            for stop in GENTLY.into_iter().chain(FIRMLY).cycle().take(10) {
                let (pool, stopped) = (pool.clone(), &stopped);
                scope.spawn(move || {
                    stop(pool.clone());
                    pool.join();
                    assert_eq!(stopped.get(), size);
                });
            }
        });
    });
}

#[test]
fn only_the_last_handle_stops_the_pool() {
    with_each_size(|size| {
        let (pool, _, stopped) = counted_pool(size);
        let (clone, executor) = (pool.clone(), ExecutorRef::new(&pool));
        drop(pool);
        assert_eq!((blocking_wait(executor.spawn(sum(3))), stopped.get()), (6, 0));
        drop(clone);
        assert_eq!(stopped.get(), size);
    });
}

#[test]
fn the_last_handle_may_die_on_the_pools_own_worker() {
    with_each_size(|size| {
        let ((pool, _, stopped), (key, gate)) = (counted_pool(size), gate());
        let (sender, handed_over) = mpsc::channel::<CpuThreadPool>();
        let waiting = spawn_and_poll(&pool, gate);
        let dropping = pool.run(move || drop(handed_over.recv()));
        sender.send(pool).unwrap();
        blocking_wait(dropping);
        drop(key);
        assert!(!ends_cancelled(waiting));
        eventually(|| stopped.get() == size);
    });
}

#[test]
fn the_last_handle_may_die_in_a_task_of_tokio_or_of_another_pool() {
    with_each_size(|size| {
        let (pool, _, stopped) = counted_pool(size);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(runtime.spawn(async { drop(pool) })).unwrap();
        assert_eq!(stopped.get(), size);

        // The pool that is dropped waits for the one whose only worker drops it.
        let ((pool, _, stopped), other) = (counted_pool(size), CpuThreadPool::new(1));
        let away = sum(3).schedule_on(&other);
        let total = other.run(move || {
            let total = pool.spawn(away);
            drop(pool);
            total
        });
        assert_eq!((blocking_wait(blocking_wait(total)), stopped.get()), (6, size));
    });
}

#[test]
fn a_pools_own_task_may_shut_it_down_but_not_join_it() {
    with_each_size(|size| {
        let (pool, _, stopped) = counted_pool(size);
        let [first, second] = [pool.clone(), pool.clone()];
        let refusal = blocking_wait(pool.run(move || first.join()).await_try()).unwrap_err();
        assert!(refusal.to_string().contains("would wait for itself"));
        blocking_wait(pool.run(move || second.shutdown()));
        eventually(|| stopped.get() == size);
    });
}

#[test]
fn a_wait_of_over_five_seconds_tells_the_hook_once_what_it_waits_for() {
    fn waits_for_the_gate(gate: impl Future<Output = ()> + Send + 'static) -> Task<bool> {
        Task::new(async {
            gate.await;
            true
        })
    }

    watchdog(|| {
        let (reported, (key, gate)) = (Reported::containing("`laggard`"), gate());
        let pool = CpuThreadPool::builder().threads(2).thread_name("laggard").build().unwrap();
        spawn_and_poll(&pool, beneath(100, waits_for_the_gate(gate)));
        let held = occupy(&pool, 1);
        let (began, closed) = (Instant::now(), pool.join_async());
        let report = reported.wait_for(1).remove(0);
        assert!(began.elapsed() >= Duration::from_secs(5));
        assert!(report.contains("1 running tasks, 0 queued tasks and 1 unfinished"), "{report}");
        assert!(report.contains("waits_for_the_gate"), "{report}");
        drop((held, key));
        blocking_wait(closed);
        assert_eq!(reported.so_far().len(), 1);
    });
}
