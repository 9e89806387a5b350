//! `CpuThreadPool::block_on`, whose future may borrow from the caller.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::sync::mpsc;
use std::thread;

use cotask::{
    CancellationToken, CpuThreadPool, Exception, SerialExecutor, TaskContext, TaskExt,
    blocking_wait, yield_now,
};

use crate::fixtures::{eventually, gate, here, with_each_size};
use crate::support::tally::{Tally, on_drop};
use crate::support::watchdog;

fn failure_of(blocks: impl FnOnce()) -> Exception {
    Exception::from_panic(catch_unwind(AssertUnwindSafe(blocks)).unwrap_err())
}

#[track_caller]
fn assert_is_cancelled(blocks: impl FnOnce()) {
    let failure = failure_of(blocks);
    assert!(failure.to_string().contains("cancelled"), "{failure}");
}

#[test]
fn the_future_runs_on_the_pool_and_it_and_its_output_may_borrow() {
    with_each_size(|size| {
        let (pool, caller) = (CpuThreadPool::new(size), thread::current().id());
        let mut numbers = [3, 1, 2];
        let largest = pool.block_on(async {
            assert!(here() == pool.executor() && thread::current().id() != caller);
            yield_now().await;
            numbers.sort();
            numbers.last_mut().unwrap()
        });
        *largest += 1;
        assert_eq!(numbers, [1, 2, 4]);
    });
}

#[test]
fn the_future_has_the_callers_context() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let look = || pool.block_on(async { TaskContext::current().get::<u8>() });
        assert_eq!(blocking_wait(async { look() }.with_value(7_u8)).as_deref(), Some(&7));
    });
}

#[test]
fn a_panic_of_the_future_or_of_its_drop_is_rethrown_once_its_locals_are_gone() {
    watchdog(|| {
        let (pool, mut drops) = (CpuThreadPool::new(1), 0);
        for panics_in_drop in [false, true] {
            let future = async {
                let _counted = on_drop(|| drops += 1);
                let _panics = panics_in_drop.then(|| on_drop(|| panic_any(7_u8)));
                yield_now().await;
                if !panics_in_drop {
                    panic_any(7_u8);
                }
            };
            let payload = catch_unwind(AssertUnwindSafe(|| pool.block_on(future))).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&7_u8));
        }
        assert_eq!(drops, 2);
    });
}

#[test]
fn it_waits_for_the_clean_up_that_its_future_abandoned() {
    watchdog(|| {
        let (pool, cleaned) = (CpuThreadPool::new(1), Tally::default());
        let same = cleaned.clone();
        let guarded = pending::<()>().finally(async move {
            cotask::sleep(std::time::Duration::from_millis(5)).await;
            same.bump();
        });
        assert!(pool.block_on(async { futures::poll!(guarded) }).is_pending());
        assert_eq!(cleaned.get(), 1);
    });
}

#[test]
fn a_worker_may_block_on_its_own_pool_or_another() {
    fn nest(pools: [&CpuThreadPool; 2], depth: &mut u32) {
        if *depth < 6 {
            *depth += 1;
            pools[0].block_on(async { nest([pools[1], pools[0]], depth) });
        }
    }
    with_each_size(|size| {
        let (pool, other) = (CpuThreadPool::new(size), CpuThreadPool::new(1));
        for pools in [[&pool, &pool], [&pool, &other]] {
            let mut depth = 0;
            nest(pools, &mut depth);
            assert_eq!(depth, 6);
        }
        let serial = SerialExecutor::new(&pool);
        assert_eq!(blocking_wait(serial.spawn(async move { pool.block_on(async { 4 }) })), 4);
    });
}

#[test]
fn a_closed_pool_drops_the_future_and_the_call_panics_even_in_a_cancelled_task() {
    watchdog(|| {
        let (pool, token, mut drops) = (CpuThreadPool::new(1), CancellationToken::new(), 0);
        pool.join();
        let caller = async {
            token.cancel();
            let counted = on_drop(|| drops += 1);
            assert_is_cancelled(|| pool.block_on(async { drop((pending::<()>().await, counted)) }));
        };
        assert_eq!(blocking_wait(caller.with_cancellation(token.clone())), Ok(()));
        assert_eq!(drops, 1);
    });
}

#[test]
fn a_shutdown_drops_a_suspended_future_before_the_call_panics() {
    with_each_size(|size| {
        let (pool, (_key, gate), mut drops) = (CpuThreadPool::new(size), gate(), 0);
        thread::scope(|threads| {
            threads.spawn(|| {
                eventually(|| pool.stats().suspended == 1);
                pool.shutdown();
            });
            assert_is_cancelled(|| {
                pool.block_on(async {
                    let _counted = on_drop(|| drops += 1);
                    gate.await;
                });
            });
            assert_eq!(drops, 1);
        });
    });
}

#[test]
fn a_shutdown_does_not_end_the_call_while_its_future_is_running() {
    watchdog(|| {
        let (pool, mut steps) = (CpuThreadPool::new(1), 0);
        let (began, has_begun) = mpsc::channel::<()>();
        thread::scope(|threads| {
            let pool = &pool;
            threads.spawn(move || (has_begun.recv(), pool.shutdown()));
            pool.block_on(async {
                drop(began);
                eventually(cotask::is_cancelled);
                steps += 1;
            });
        });
        assert_eq!(steps, 1);
    });
}

#[test]
fn the_future_outlasts_the_worker_that_it_began_on() {
    watchdog(|| {
        let (pool, mut steps) = (CpuThreadPool::new(4), 0);
        pool.block_on(async {
            for size in [1, 3, 1, 4, 2].repeat(10) {
                pool.resize(size).unwrap();
                yield_now().await;
                steps += 1;
            }
        });
        assert_eq!(steps, 50);
    });
}
