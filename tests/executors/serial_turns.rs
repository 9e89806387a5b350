//! When a serial executor's tasks make way, and who may wait for them.

use std::sync::mpsc;

use cotask::{CpuThreadPool, ManualExecutor, SerialExecutor, Task, blocking_wait, yield_now};

use crate::support::tally::Tally;
use crate::support::watchdog;
use crate::then;

#[test]
fn a_yield_does_not_end_the_turn_if_the_parent_has_nothing_waiting() {
    let parent = ManualExecutor::new();
    let task = SerialExecutor::new(&parent).spawn(then(yield_now(), yield_now()));
    assert_eq!((parent.drain(), task.is_ready()), (1, true));
}

#[test]
fn a_task_that_never_suspends_makes_way_for_one_that_was_queued_before_it_began() {
    watchdog(|| {
        let (pool, stops) = (CpuThreadPool::new(1), Tally::default());
        let (serial, seen) = (SerialExecutor::new(&pool), stops.clone());
        let busy = blocking_wait(pool.run(move || {
            let busy = serial.spawn(async move {
                while seen.get() == 0 {
                    Task::ready(()).await;
                }
            });
            serial.spawn(async move { stops.bump() });
            busy
        }));
        assert!(blocking_wait(busy.await_try()).is_ok());
    });
}

#[test]
fn a_task_of_the_parent_may_block_on_it_while_another_thread_runs_its_task() {
    watchdog(|| {
        let pool = CpuThreadPool::new(2);
        let serial = SerialExecutor::new(&pool);
        let ((started, has_started), (release, held)) = (mpsc::channel(), mpsc::channel());
        let running = serial.spawn(async move {
            started.send(()).unwrap();
            held.recv().unwrap()
        });
        has_started.recv().unwrap();
        let wait = async move { futures::join!(running, async { release.send(4).unwrap() }).0 };
        assert_eq!(blocking_wait(pool.run(|| blocking_wait(wait))), 4);
    });
}
