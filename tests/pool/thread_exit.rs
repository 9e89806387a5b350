//! The library works from the destructor of a thread-local, whichever of its own are gone by then.

use std::cell::RefCell;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cotask::{CpuThreadPool, Task, blocking_wait, current_executor, promise, yield_now};

use crate::fixtures::{counted_pool, eventually};
use crate::support::chains::{beneath, sum, triangle};
use crate::support::stepper::Stepper;
use crate::support::tally::{Tally, on_drop};
use crate::support::{scaled, small_stack, watchdog};

const DEEP: usize = scaled(50_000);

thread_local! {
    static KEPT: RefCell<Option<Box<dyn Send>>> = const { RefCell::new(None) };
}

fn use_the_library() {
    blocking_wait(async { current_executor().unwrap().spawn(sum(100)).await });
}

/// Checks what the action from `prepare` gives at a thread's exit: before the library's own
/// thread-locals are destroyed, after, and when they were never used.
fn check_at_exit<A>(expected: usize, prepare: fn() -> A)
where
    A: FnOnce() -> usize + Send + 'static,
{
    let nothing: fn() = || {};
    for (before, after) in
        [(use_the_library as fn(), nothing), (nothing, use_the_library), (nothing, nothing)]
    {
        let (action, (sender, result)) = (watchdog(prepare), mpsc::channel());
        let exiting = move || {
            before();
            KEPT.set(Some(Box::new(on_drop(move || sender.send(action()).unwrap()))));
            after();
        };
        // The outer watchdog covers the destructors, which run after the inner one has stood down.
        assert_eq!(watchdog(move || (small_stack(exiting), result.recv()).1), Ok(expected));
    }
}

#[test]
fn a_destructor_may_block_on_deep_tasks_that_start_others() {
    check_at_exit(triangle(DEEP), || {
        || {
            blocking_wait(async {
                yield_now().await;
                current_executor().unwrap().spawn(sum(DEEP)).await
            })
        }
    });
}

#[test]
fn a_destructor_may_wake_a_task_wait_for_it_and_drop_its_pool() {
    check_at_exit(5 + 2, || {
        let ((pool, _, stopped), (promise, value)) = (counted_pool(2), promise::<usize>());
        let waiting = crate::fixtures::spawn_and_poll(&pool, value);
        move || {
            promise.set_value(5).unwrap();
            let value = blocking_wait(waiting);
            drop(pool);
            value + stopped.get()
        }
    });
}

#[test]
fn a_destructor_may_drop_deep_tasks_started_or_not() {
    check_at_exit(2, || {
        let drops = Tally::default();
        let [first, second] = [drops.bump_on_drop(), drops.bump_on_drop()].map(|capture| {
            Task::new(async move {
                let _capture = capture;
                std::future::pending::<()>().await;
            })
        });
        let started = Stepper::suspended(beneath(DEEP, first));
        let unstarted = (0..DEEP).fold(second, |inner, _| Task::new(inner));
        move || {
            drop((started, unstarted));
            drops.get()
        }
    });
}

#[test]
fn a_workers_destructor_may_use_and_join_its_own_closed_pool() {
    watchdog(|| {
        let (pool, (sender, result)) = (CpuThreadPool::new(2), mpsc::channel());
        let same = pool.clone();
        let at_exit = on_drop(move || {
            let is_refused = crate::fixtures::ends_cancelled(same.spawn(sum(3)));
            same.join();
            sender.send((is_refused, blocking_wait(sum(3)))).unwrap();
        });
        pool.run(|| KEPT.set(Some(Box::new(at_exit))));
        pool.join();
        assert_eq!(result.recv(), Ok((true, 6)));
    });
}

#[test]
fn the_last_handle_may_die_in_the_destructor_of_a_worker_that_has_retired() {
    watchdog(|| {
        let (pool, _, stopped) = counted_pool(2);
        let barrier = std::sync::Arc::new(std::sync::Barrier::new(2));
        let keepers = [pool.clone(), pool.clone()].map(|same| {
            let barrier = barrier.clone();
            pool.run(move || {
                barrier.wait();
                let is_surplus = thread::current().name() == Some("cotask-cpu-1");
                KEPT.set(is_surplus.then(|| Box::new(same) as _));
            })
        });
        keepers.into_iter().for_each(blocking_wait);
        pool.resize(1).unwrap();
        drop(pool);
        eventually(|| stopped.get() == 2);
    });
}

#[test]
fn a_join_returns_only_after_the_destructors_of_the_workers_thread_locals() {
    watchdog(|| {
        let (pool, drops) = (CpuThreadPool::new(1), Tally::default());
        let counted = drops.bump_on_drop();
        let slow = on_drop(|| thread::sleep(Duration::from_millis(50)));
        pool.run(|| KEPT.set(Some(Box::new((slow, counted)))));
        pool.join();
        assert_eq!(drops.get(), 1);
    });
}
