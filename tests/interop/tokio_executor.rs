//! A tokio runtime as an executor.

use std::future::{pending, ready};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cotask::{
    Backoff, SerialExecutor, Task, TaskExt, TimedOut, TokioExecutor, blocking_wait, collect_all,
    current_executor, is_cancelled, now, retry, sleep, timeout,
};
use tokio::sync::{mpsc, oneshot};

use crate::support::watchdog;
use crate::{HOUR, MOMENT, current_thread, multi_thread, on_both_flavours};

/// How far `work` moves a paused clock, rounded down to hours.
fn paused_hours(work: impl Future<Output = ()> + Send + 'static) -> u64 {
    watchdog(|| {
        current_thread().block_on(async {
            tokio::time::pause();
            let began = tokio::time::Instant::now();
            TokioExecutor::current().spawn(work).await;
            began.elapsed().as_secs() / HOUR.as_secs()
        })
    })
}

#[test]
fn its_tasks_can_use_the_runtime() {
    on_both_flavours(|| async {
        let executor = TokioExecutor::current();
        let work = Task::new(async {
            tokio::time::sleep(MOMENT).await;
            (tokio::spawn(async { 3 }).await.unwrap(), current_executor())
        });
        assert_eq!(work.schedule_on(&executor.clone()).await, (3, Some(executor.executor())));
    });
}

#[test]
#[should_panic = "Tokio"]
fn there_is_no_current_one_outside_a_runtime() {
    TokioExecutor::current();
}

#[test]
fn sleep_and_now_follow_paused_time() {
    let nap = async {
        let began = now();
        sleep(5 * HOUR).await;
        assert!(now() - began >= 5 * HOUR);
        assert_eq!(now(), tokio::time::Instant::now().into_std());
    };
    assert_eq!(paused_hours(nap), 5);
}

#[test]
fn timeouts_clean_up_and_retries_follow_paused_time() {
    let work = async {
        assert_eq!(timeout(HOUR, pending::<()>().finally(sleep(HOUR))).await, Err(TimedOut));
        let backoff = Backoff::exponential(3, HOUR, HOUR);
        assert_eq!(retry(backoff, || ready(Err::<(), _>("down"))).await, Err("down"));
    };
    assert_eq!(paused_hours(work), 5);
}

#[test]
fn a_serial_executor_over_it_follows_paused_time() {
    let nap = async { SerialExecutor::new(&TokioExecutor::current()).spawn(sleep(HOUR)).await };
    assert_eq!(paused_hours(nap), 1);
}

#[test]
fn durations_beyond_the_range_of_tokio_timers_never_end_early() {
    let work = async {
        for long in [Duration::MAX, Duration::from_secs(u64::MAX / 4), 100_000 * HOUR] {
            assert_eq!(timeout(HOUR, sleep(long)).await, Err(TimedOut));
        }
    };
    assert_eq!(paused_hours(work), 3);
}

#[test]
fn a_timeout_does_not_fire_when_the_cooperative_budget_runs_out() {
    on_both_flavours(|| async {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        (0..1000).for_each(|number| sender.send(number).unwrap());
        drop(sender);
        let count = timeout(HOUR, async move {
            let mut received = 0;
            // Once a body has looked for cancellation, the wake of the timer is what cancels it.
            while !is_cancelled() && receiver.recv().await.is_some() {
                received += 1;
            }
            received
        });
        assert_eq!(TokioExecutor::current().spawn(count).await, Ok(1000));
    });
}

#[test]
fn a_task_that_never_suspends_lets_the_timers_of_the_runtime_fire() {
    on_both_flavours(|| async {
        let stop = Arc::new(AtomicBool::new(false));
        let is_stopped = stop.clone();
        let busy = TokioExecutor::current()
            .spawn(async move { while !Task::ready(is_stopped.load(Relaxed)).await {} });
        tokio::time::sleep(MOMENT).await;
        assert!(!busy.is_ready());
        stop.store(true, Relaxed);
        busy.await;
    });
}

#[test]
fn once_the_runtime_is_gone_tasks_are_cancelled_and_clean_up_can_still_sleep() {
    watchdog(|| {
        for runtime in [current_thread(), multi_thread()] {
            let executor = TokioExecutor::new(runtime.handle().clone());
            let ((started, has_started), (slept, mut nap)) =
                (oneshot::channel(), oneshot::channel());
            let clean_up = async {
                let began = Instant::now();
                sleep(MOMENT).await;
                slept.send(began.elapsed()).unwrap();
            };
            let work = futures::future::join(sleep(HOUR), async { started.send(()).unwrap() });
            let early = executor.spawn(work.finally(clean_up));
            runtime.block_on(has_started).unwrap();
            drop(runtime);

            let late = executor.spawn(async { ((), ()) });
            for result in blocking_wait(collect_all([early.await_try(), late.await_try()])) {
                assert!(result.unwrap_err().is_cancelled());
            }
            assert!(nap.try_recv().unwrap() >= MOMENT);
        }
    });
}
