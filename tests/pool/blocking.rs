//! `blocking_wait` on an ordinary thread.

use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;
use std::{mem, thread};

use cotask::{
    CpuThreadPool, Exception, SemiFuture, SerialExecutor, Task, TaskExt, blocking_wait,
    collect_all, current_executor, promise, sleep, yield_now,
};

use crate::fixtures::{ends_cancelled, gate};
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath, sum};
use crate::support::tally::{Journal, Tally};
use crate::support::watchdog;

fn start_here<F>(future: F) -> SemiFuture<F::Output>
where
    F: Future<Output: Send + 'static> + Send + 'static,
{
    current_executor().unwrap().spawn(future)
}

fn panic_of(work: impl FnOnce()) -> String {
    Exception::from_panic(catch_unwind(AssertUnwindSafe(work)).unwrap_err()).to_string()
}

#[test]
fn the_task_its_children_and_what_they_start_run_on_the_calling_thread() {
    watchdog(|| {
        let which_thread = || Task::new(async { thread::current().id() });
        let threads = blocking_wait(async {
            sleep(Duration::from_millis(1)).await;
            [beneath(TRAMPOLINED_DEPTH, which_thread()).await, start_here(which_thread()).await]
        });
        assert_eq!(threads, [thread::current().id(); 2]);
        assert_eq!(current_executor(), None);
    });
}

#[test]
fn the_future_may_borrow_and_need_not_be_send() {
    let (mut total, shared) = (0, Rc::new(4));
    blocking_wait(async { total = sum(*shared.clone()).await });
    assert_eq!(total, 10);
}

#[test]
fn it_returns_only_when_the_tasks_started_on_the_thread_have_ended() {
    watchdog(|| {
        let (pool, order) = (CpuThreadPool::new(1), Journal::new());
        blocking_wait(async {
            let (first, second, away) = (order.clone(), order.clone(), sum(3).schedule_on(&pool));
            start_here(async move {
                first.note(away.await);
                start_here(async move {
                    sleep(Duration::from_millis(5)).await;
                    second.note(7);
                });
            });
            order.note(5);
        });
        assert_eq!(order.entries(), [5, 6, 7]);
    });
}

#[test]
fn it_does_not_wait_for_tasks_on_other_executors() {
    watchdog(|| {
        let (pool, (_key, gate)) = (CpuThreadPool::new(1), gate());
        let [elsewhere] = blocking_wait(async { [pool.spawn(gate)] });
        assert!(!elsewhere.is_ready());
    });
}

#[test]
fn a_started_task_that_nothing_can_wake_is_cancelled() {
    watchdog(|| {
        let [stuck] = blocking_wait(async { [start_here(pending::<()>())] });
        assert!(ends_cancelled(stuck));
    });
}

#[test]
fn a_panic_first_cancels_the_started_tasks_and_runs_their_clean_up() {
    watchdog(|| {
        let (cleaned, (_key, gate)) = (Tally::default(), gate());
        let counted = cleaned.clone();
        let failing = async {
            start_here(gate.finally(async move {
                yield_now().await;
                counted.bump();
            }));
            yield_now().await;
            panic!("in the root");
        };
        assert_eq!(panic_of(|| blocking_wait(failing)), "in the root");
        assert_eq!(cleaned.get(), 1);
        assert_eq!(blocking_wait(async { start_here(sum(3)).await }), 6, "the next wait is normal");
    });
}

#[test]
fn a_reference_to_the_threads_executor_delays_nothing_and_then_refuses_work() {
    watchdog(|| {
        let executor = blocking_wait(async { current_executor().unwrap() });
        assert!(ends_cancelled(executor.spawn(sum(3))));
    });
}

#[test]
fn a_nested_wait_shares_the_threads_queue() {
    watchdog(|| {
        blocking_wait(async {
            let (outer, queued) = (current_executor(), start_here(sum(3)));
            assert_eq!(blocking_wait(async { (current_executor(), queued.await) }), (outer, 6));
        });
    });
}

#[test]
fn a_nested_wait_leaves_the_tasks_that_it_started_to_the_outermost() {
    watchdog(|| {
        blocking_wait(async {
            let (promise, value) = promise();
            let [started] = blocking_wait(async { [start_here(value)] });
            promise.set_value(4).unwrap();
            assert_eq!(started.await, 4);
        });
    });
}

#[test]
fn three_nested_waits_end_when_the_outer_ones_are_woken_while_the_innermost_sleeps() {
    /// Registers with its own gate, and only then blocks on the level beneath.
    fn nested(gates: &mut Vec<impl Future<Output = ()>>) -> usize {
        let Some(gate) = gates.pop() else { return 0 };
        blocking_wait(async { futures::join!(gate, async { nested(gates) }).1 + 1 })
    }

    watchdog(|| {
        let (mut keys, mut gates): (Vec<_>, Vec<_>) = (0..3).map(|_| gate()).unzip();
        let opener = thread::spawn(move || {
            while let Some(key) = keys.pop() {
                // Only makes the interesting order likely: the result is the same in any.
                thread::sleep(Duration::from_millis(20));
                drop(key);
            }
        });
        assert_eq!(nested(&mut gates), 3);
        opener.join().unwrap();
    });
}

#[test]
fn code_that_uses_up_the_park_token_loses_no_wake() {
    watchdog(|| {
        let mut polls = 0;
        blocking_wait(poll_fn(|cx| {
            polls += 1;
            if polls == 3 {
                return Poll::Ready(());
            }
            let waker = cx.waker().clone();
            thread::spawn(|| waker.wake()).join().unwrap();
            thread::park_timeout(Duration::ZERO);
            Poll::Pending
        }));
        assert_eq!(polls, 3);
    });
}

#[test]
fn a_wait_that_nothing_can_wake_panics_with_the_reason() {
    watchdog(|| {
        let deep = beneath(100, Task::new(pending()));
        assert!(panic_of(|| blocking_wait(deep)).contains("nothing holds its waker"));

        let mut is_first_poll = true;
        let dropped_later = poll_fn(|cx| {
            if mem::take(&mut is_first_poll) {
                let waker = cx.waker().clone();
                thread::spawn(|| drop(waker));
            }
            Poll::Pending
        });
        assert!(panic_of(|| blocking_wait(dropped_later)).contains("nothing holds its waker"));
    });
}

#[test]
fn a_wait_for_a_serial_executor_from_its_own_task_panics_with_the_reason() {
    watchdog(|| {
        let pool = CpuThreadPool::new(2);
        let serial = SerialExecutor::new(&pool);
        let inner = sum(3).schedule_on(&serial);
        let outer = Task::new(async { blocking_wait(inner) }).schedule_on(&serial);
        let reason = blocking_wait(outer.await_try()).unwrap_err().to_string();
        assert!(reason.contains("never end"), "{reason}");
    });
}

#[test]
fn a_collect_does_not_hide_that_nothing_can_wake_the_wait() {
    watchdog(|| {
        let stuck = collect_all([pending::<()>()]);
        assert!(panic_of(|| drop(blocking_wait(stuck))).contains("nothing holds its waker"));

        let (_key, mut gate) = gate();
        let stuck_later = async {
            // The gate keeps the waker that the collect gave it.
            assert!(futures::poll!(collect_all([&mut gate])).is_pending());
            pending().await
        };
        assert!(panic_of(|| blocking_wait(stuck_later)).contains("nothing holds its waker"));
    });
}
