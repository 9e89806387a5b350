//! No task can keep the others from running. In each of these, starvation is a hang.

use std::future::poll_fn;
use std::sync::mpsc;
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use cotask::{
    CpuThreadPool, Priority, SemiFuture, SerialExecutor, Task, blocking_wait, current_executor,
    yield_now,
};
use futures::StreamExt;
use futures::channel::mpsc::unbounded;

use crate::fixtures::{ends_cancelled, eventually, with_each_size};
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath, sum};
use crate::support::tally::Tally;
use crate::support::{scaled, watchdog};

/// Two tasks that wake each other until the pool is shut down.
pub fn ping_pong(rounds: Tally) -> Task<()> {
    Task::new(async move {
        let ((ping, mut pings), (pong, mut pongs)) = (unbounded(), unbounded());
        current_executor().unwrap().spawn(async move {
            while pings.next().await.is_some() && pong.unbounded_send(()).is_ok() {}
        });
        while ping.unbounded_send(()).is_ok() && pongs.next().await.is_some() {
            rounds.bump();
        }
    })
}

pub fn for_ever<F: Future + Send + 'static>(rounds: Tally, step: fn() -> F) -> Task<()> {
    Task::new(async move {
        loop {
            step().await;
            rounds.bump();
        }
    })
}

/// On one worker, older local tasks, timers and outside tasks run beside `hog`, which can be
/// cancelled.
fn check_neighbours_run(hog: fn(Tally) -> Task<()>) {
    watchdog(move || {
        let (pool, rounds) = (CpuThreadPool::new(1), Tally::default());
        let (hog, (sender, neighbours)) = (hog(rounds.clone()), mpsc::channel::<SemiFuture<_>>());
        let seen = rounds.clone();
        let hog = pool.spawn(async move {
            let older = async move {
                while seen.get() < scaled(1000) {
                    yield_now().await;
                }
            };
            sender.send(current_executor().unwrap().spawn(older)).unwrap();
            hog.await;
        });
        blocking_wait(neighbours.recv().unwrap());
        blocking_wait(pool.spawn(cotask::sleep(Duration::from_millis(1))));

        let so_far = rounds.get();
        eventually(|| rounds.get() > so_far);
        hog.job().cancel();
        assert!(ends_cancelled(hog));
    });
}

#[test]
fn two_tasks_that_wake_each_other_for_ever_let_others_run() {
    check_neighbours_run(ping_pong);
}

#[test]
fn a_task_that_yields_for_ever_lets_others_run() {
    check_neighbours_run(|rounds| for_ever(rounds, yield_now));
}

#[test]
fn a_task_that_starts_and_awaits_children_for_ever_lets_others_run() {
    check_neighbours_run(|rounds| for_ever(rounds, || current_executor().unwrap().spawn(async {})));
}

#[test]
fn a_loop_over_ready_children_lets_others_run() {
    check_neighbours_run(|rounds| for_ever(rounds, || Task::ready(())));
}

#[test]
fn a_loop_over_ready_children_beneath_a_deep_chain_lets_others_run() {
    check_neighbours_run(|rounds| beneath(TRAMPOLINED_DEPTH, for_ever(rounds, || sum(3))));
}

#[test]
fn a_shutdown_ends_loops_over_ready_children() {
    with_each_size(|size| {
        let (pool, rounds) = (CpuThreadPool::new(size), Tally::default());
        let hogs = [0, TRAMPOLINED_DEPTH]
            .map(|depth| pool.spawn(beneath(depth, for_ever(rounds.clone(), || sum(1)))));
        eventually(|| rounds.get() > 0);
        pool.shutdown();
        assert!(hogs.into_iter().all(ends_cancelled));
    });
}

#[test]
fn an_idle_worker_takes_the_child_of_a_task_that_spins() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size + 1);
        let threads = blocking_wait(pool.run(|| {
            Vec::from_iter((0..scaled(100)).map(|_| {
                let child = current_executor().unwrap().spawn(async { thread::current().id() });
                while !child.is_ready() {
                    thread::yield_now();
                }
                (thread::current().id(), blocking_wait(child))
            }))
        }));
        assert!(threads.iter().all(|(parent, child)| parent != child));
    });
}

#[test]
fn a_loop_over_ready_children_lets_others_of_its_priority_run() {
    watchdog(|| {
        for priority in [Priority::Low, Priority::High] {
            let (pool, rounds) = (CpuThreadPool::new(1), Tally::default());
            let executor = pool.with_priority(priority);
            let hog = executor.spawn(for_ever(rounds.clone(), || Task::ready(())));
            eventually(|| rounds.get() > 0);
            blocking_wait(executor.spawn(async move {
                hog.job().cancel();
                assert!(hog.await_try().await.is_err_and(|exception| exception.is_cancelled()));
            }));
        }
    });
}

#[test]
fn a_loop_over_ready_children_is_not_interrupted_while_nothing_else_waits() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let serial = SerialExecutor::new(&pool).executor();
        for executor in [pool.executor(), pool.with_priority(Priority::High), serial] {
            let mut work = Box::pin(async {
                let began = Instant::now();
                while began.elapsed() < Duration::from_millis(20) {
                    sum(10).await;
                }
            });
            let first_poll = poll_fn(move |cx| Poll::Ready(work.as_mut().poll(cx)));
            assert!(blocking_wait(executor.spawn(first_poll)).is_ready());
        }
    });
}
