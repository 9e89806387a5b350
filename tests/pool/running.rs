//! Getting work onto a pool, and its results back.

use std::collections::HashSet;
use std::sync::mpsc;
use std::thread;

use cotask::{
    CpuThreadPool, Task, TaskContext, TaskExt, blocking_wait, current_executor, yield_now,
};
use futures::task::{Spawn, SpawnExt};

use crate::fixtures::{gate, occupy, spawn_and_poll, with_each_size};
use crate::support::tally::Journal;
use crate::support::{scaled, watchdog};

fn fibonacci(n: u32) -> Task<u64> {
    Task::new(async move {
        if n < 2 {
            return n.into();
        }
        let forked = current_executor().unwrap().spawn(fibonacci(n - 1));
        fibonacci(n - 2).await + forked.await
    })
}

#[test]
fn spawn_run_and_schedule_on_all_run_on_the_pool() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        let place = || (current_executor(), thread::current().name().map(str::to_owned));
        for (executor, thread) in [
            blocking_wait(pool.run(place)),
            blocking_wait(pool.spawn(async move { place() })),
            blocking_wait(pool.executor().spawn(async move { place() })),
            blocking_wait(Task::new(async move { place() }).schedule_on(&pool.clone())),
        ] {
            assert_eq!(executor, Some(pool.executor()));
            assert!(thread.unwrap().starts_with("cotask-cpu-"));
        }
    });
}

#[test]
fn every_worker_can_be_busy_at_once_and_there_are_no_more() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        drop(occupy(&pool, size));
        let ids = Vec::from_iter((0..scaled(2000)).map(|_| pool.run(|| thread::current().id())));
        assert!(HashSet::<_>::from_iter(ids.into_iter().map(blocking_wait)).len() <= size);
    });
}

#[test]
fn tasks_that_one_worker_makes_spread_to_all_the_others() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        let same = pool.clone();
        blocking_wait(pool.run(move || drop(occupy(&same, size - 1))));
    });
}

#[test]
fn recursive_fork_and_join_gives_the_right_value() {
    const N_AND_VALUE: (u32, u64) = if cfg!(miri) { (7, 13) } else { (20, 6765) };
    with_each_size(|size| {
        let (n, value) = N_AND_VALUE;
        assert_eq!(blocking_wait(CpuThreadPool::new(size).spawn(fibonacci(n))), value);
    });
}

#[test]
fn one_worker_runs_tasks_in_the_order_they_came_from_outside_and_from_inside() {
    watchdog(|| {
        let (pool, order, count) = (CpuThreadPool::new(1), Journal::new(), scaled(1000));
        let submit = {
            let (pool, order) = (pool.clone(), order.clone());
            move |n| {
                let order = order.clone();
                drop(pool.run(move || order.note(n)));
            }
        };
        let held = occupy(&pool, 1);
        (0..count).for_each(&submit);
        pool.run(move || (count..2 * count).for_each(submit));
        drop(held);
        pool.join();
        assert_eq!(order.entries(), Vec::from_iter(0..2 * count));
    });
}

#[test]
fn a_task_whose_handle_is_dropped_runs_on() {
    with_each_size(|size| {
        let (pool, (key, gate), (sender, ended)) =
            (CpuThreadPool::new(size), gate(), mpsc::channel());
        drop(spawn_and_poll(&pool, async move {
            gate.await;
            yield_now().await;
            sender.send(cotask::is_cancelled()).unwrap();
        }));
        drop(key);
        assert_eq!(ended.recv(), Ok(false));
    });
}

#[test]
fn a_task_has_the_context_in_which_it_was_started_and_the_next_has_none() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let look = || TaskContext::current().get::<u8>().map(|value| *value);
        let bound = blocking_wait(
            async { Some(Task::new(async move { look() }).schedule_on(&pool)) }.with_value(1_u8),
        );
        assert_eq!(blocking_wait(async { bound.unwrap().start().await }.with_value(2_u8)), Some(2));
        assert_eq!(blocking_wait(pool.run(look)), None);
    });
}

#[test]
fn the_pool_is_a_futures_spawner_until_it_closes() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        let handle = pool.spawn_with_handle(async { current_executor() }).unwrap();
        assert_eq!(futures::executor::block_on(handle), Some(pool.executor()));
        assert!(pool.status().is_ok());
        pool.join();
        assert!(pool.status().unwrap_err().is_shutdown());
        assert!(SpawnExt::spawn(&pool, async {}).unwrap_err().is_shutdown());
    });
}

#[test]
fn a_task_that_uses_up_the_park_token_loses_no_wake() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        for round in 0..scaled(200) {
            let (key, gate) = gate();
            let handle = pool.spawn(async move {
                let greedy = async { thread::park_timeout(std::time::Duration::ZERO) };
                futures::join!(gate, async { drop(key) }, greedy);
                thread::current().unpark();
                round
            });
            assert_eq!(blocking_wait(handle), round);
        }
    });
}
