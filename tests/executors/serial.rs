//! A serial executor over a parent that is running.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::thread;

use cotask::{
    CpuThreadPool, Executor, ManualExecutor, Runnable, SerialExecutor, Task, TaskContext, TaskExt,
    blocking_wait, collect_all, current_executor, sleep, yield_now,
};

use crate::support::{scaled, small_stack, watchdog};
use crate::{HOUR, Log, then};

/// A count that loses updates if two tasks overlap.
#[derive(Clone, Default)]
pub struct RacyCount(Arc<AtomicUsize>);

impl RacyCount {
    pub async fn add(self, times: usize) {
        for _ in 0..times {
            let before = self.get();
            thread::yield_now();
            self.0.store(before + 1, Relaxed);
            yield_now().await;
        }
    }

    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

#[derive(Clone)]
struct ThreadPerRunnable;

impl Executor for ThreadPerRunnable {
    fn submit(&self, runnable: Runnable) {
        thread::spawn(|| runnable.run());
    }
}

fn assert_never_overlap(executors: &[SerialExecutor]) {
    let count = RacyCount::default();
    thread::scope(|threads| {
        for executor in executors.iter().cycle().take(4) {
            threads.spawn(|| {
                let tasks = (0..10).map(|_| executor.spawn(count.clone().add(10)));
                blocking_wait(collect_all(tasks));
            });
        }
    });
    assert_eq!(count.get(), 400);
}

#[test]
fn tasks_never_overlap_on_any_parent() {
    watchdog(|| {
        for workers in [1, 2, 16] {
            let pool = CpuThreadPool::new(workers);
            assert_never_overlap(&[SerialExecutor::new(&pool)]);
        }
        assert_never_overlap(&[SerialExecutor::new(&ThreadPerRunnable)]);
    });
}

#[test]
fn serial_executors_over_one_serial_executor_exclude_each_other() {
    watchdog(|| {
        let pool = CpuThreadPool::new(4);
        let outer = SerialExecutor::new(&pool);
        assert_never_overlap(&[SerialExecutor::new(&outer), SerialExecutor::new(&outer), outer]);
    });
}

#[test]
fn each_submitter_sees_its_tasks_run_in_order() {
    watchdog(|| {
        let (pool, log, tasks) = (CpuThreadPool::new(4), Log::new(), scaled(5000));
        let serial = SerialExecutor::new(&pool);
        thread::scope(|threads| {
            for submitter in 0..3 {
                let (serial, log) = (&serial, &log);
                let submit = move |n| drop(serial.spawn(log.record((submitter, n))));
                threads.spawn(move || (0..tasks).for_each(submit));
            }
        });
        pool.join();
        let ran = log.take();
        for submitter in 0..3 {
            let own = ran.iter().filter(|entry| entry.0 == submitter);
            assert!(own.map(|entry| entry.1).eq(0..tasks));
        }
    });
}

#[test]
fn the_order_holds_on_a_parent_that_shuffles() {
    for seed in 0..10 {
        let (parent, log) = (ManualExecutor::seeded(seed), Log::new());
        let serial = SerialExecutor::new(&parent);
        (0..100).for_each(|n| drop(serial.spawn(log.record(n))));
        parent.drain();
        assert!(log.take().into_iter().eq(0..100));
    }
}

#[test]
fn tasks_interleave_where_they_suspend() {
    let (parent, log) = (ManualExecutor::new(), Log::new());
    let serial = SerialExecutor::new(&parent);
    for [first, second] in [["a1", "a2"], ["b1", "b2"]] {
        serial.spawn(then(log.record(first), then(yield_now(), log.record(second))));
    }
    parent.drain();
    assert_eq!(log.take(), ["a1", "b1", "a2", "b2"]);
}

#[test]
fn a_panic_goes_to_its_handle_and_the_next_task_runs() {
    let parent = ManualExecutor::new();
    let serial = SerialExecutor::new(&parent);
    let (failed, next) = (serial.spawn(async { panic!("first") }), serial.spawn(async { 2 }));
    assert_eq!(parent.block_on(next), 2);
    assert!(parent.block_on(failed.await_try()).is_err_and(|error| error.is_panic()));
}

#[test]
fn a_task_returns_to_its_serial_executor_after_a_hop() {
    watchdog(|| {
        let pool = CpuThreadPool::new(2);
        let (serial, parent) = (SerialExecutor::new(&pool), pool.executor());
        let visited = blocking_wait(serial.spawn(async move {
            let away = Task::new(async { current_executor() }).schedule_on(&parent).await;
            [away, current_executor()]
        }));
        assert_eq!(visited, [Some(pool.executor()), Some(serial.clone().executor())]);
        assert_ne!(serial.executor(), SerialExecutor::new(&pool).executor());
    });
}

#[test]
fn a_task_does_not_see_the_context_of_the_one_that_woke_the_executor() {
    let parent = ManualExecutor::new();
    let serial = SerialExecutor::new(&parent);
    let value = Arc::new(7_u32);
    let read = || async { TaskContext::read(|value: &Arc<u32>| **value) };
    let first = blocking_wait(async { [serial.spawn(read())] }.with_value(value.clone()));
    let second = serial.spawn(read());
    serial.spawn(RacyCount::default().add(100));
    parent.step();
    assert_eq!(blocking_wait(collect_all(first)), [Some(7)]);
    assert_eq!(blocking_wait(second), None);
    assert_eq!(Arc::strong_count(&value), 1, "the busy executor keeps the first context alive");
}

#[test]
fn timers_follow_the_clock_of_the_parent() {
    let parent = ManualExecutor::new();
    parent.block_on(SerialExecutor::new(&SerialExecutor::new(&parent)).spawn(sleep(HOUR)));
    assert_eq!(parent.elapsed(), HOUR);
}

#[test]
fn a_long_queue_lets_the_other_tasks_of_the_parent_run() {
    let (parent, log) = (ManualExecutor::new(), Log::new());
    let serial = SerialExecutor::new(&parent);
    (0..1000).for_each(|_| drop(serial.spawn(log.record("serial"))));
    parent.spawn(log.record("parent"));
    parent.drain();
    assert_eq!(log.take().iter().position(|&entry| entry == "parent"), Some(32));
}

#[test]
fn a_task_that_never_suspends_starves_neither_its_neighbours_nor_the_parent() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let serial = SerialExecutor::new(&pool);
        for rescuer in [serial.executor(), pool.executor()] {
            let (stop, (started, has_started)) =
                (Arc::new(AtomicBool::new(false)), mpsc::channel());
            let is_stopped = stop.clone();
            let busy = serial.spawn(async move {
                started.send(()).unwrap();
                let mut turns = 0_u64;
                while turns == 0 || !is_stopped.load(Relaxed) {
                    turns += Task::new(async { 1 }).await;
                }
            });
            has_started.recv().unwrap();
            rescuer.spawn(async move { stop.store(true, Relaxed) });
            assert!(blocking_wait(busy.await_try()).is_ok());
        }
    });
}

#[test]
fn blocking_on_an_executor_that_the_task_holds_panics_with_the_reason() {
    watchdog(|| {
        let pool = CpuThreadPool::new(2);
        let outer = SerialExecutor::new(&pool);
        let (inner, sibling) = (SerialExecutor::new(&outer), SerialExecutor::new(&outer));
        for (from, on) in [(&outer, &outer), (&outer, &inner), (&inner, &outer), (&inner, &sibling)]
        {
            let on = on.clone();
            let stuck = from.spawn(async move { blocking_wait(Task::ready(()).schedule_on(&on)) });
            let error = blocking_wait(stuck.await_try()).unwrap_err();
            assert!(error.to_string().contains("can never end"), "{error}");
        }
    });
}

#[test]
fn a_task_may_block_on_its_parent_and_keeps_its_place_meanwhile() {
    watchdog(|| {
        let (pool, log) = (CpuThreadPool::new(1), Log::new());
        let (serial, other) = (SerialExecutor::new(&pool), SerialExecutor::new(&pool));
        let work = Task::new(log.record("awaited")).schedule_on(&other);
        serial.spawn(then(async { blocking_wait(work) }, log.record("first")));
        blocking_wait(serial.spawn(log.record("second")));
        assert_eq!(log.take(), ["awaited", "first", "second"]);
    });
}

#[test]
fn recursion_through_the_executor_does_not_grow_the_stack() {
    fn depth(levels: usize, serial: SerialExecutor) -> Task<usize> {
        Task::new(async move {
            match levels {
                0 => 0,
                _ => depth(levels - 1, serial.clone()).schedule_on(&serial).await + 1,
            }
        })
    }
    small_stack(|| {
        let (parent, levels) = (ManualExecutor::new(), scaled(20_000));
        assert_eq!(parent.block_on(depth(levels, SerialExecutor::new(&parent))), levels);
    });
}
