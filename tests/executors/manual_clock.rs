//! The virtual clock.

use std::future::{pending, ready};
use std::thread;
use std::time::Duration;

use cotask::{
    Backoff, CpuThreadPool, ManualExecutor, Task, TaskExt, TimedOut, now, retry, sleep,
    sleep_until, timeout,
};
use futures::future::select;

use crate::support::watchdog;
use crate::{HOUR, Log, SECOND, then};

#[test]
fn the_clock_moves_only_when_it_is_advanced() {
    let executor = ManualExecutor::new();
    let began = executor.now();
    let nap = executor.spawn(sleep(Duration::from_nanos(1)));
    executor.drain();
    assert_eq!(executor.block_on(async { now() }), began);
    assert!(!nap.is_ready());
    executor.advance(HOUR);
    assert_eq!(executor.block_on(async { now() }), began + HOUR);
}

#[test]
fn a_timer_fires_exactly_at_its_deadline() {
    let executor = ManualExecutor::new();
    let nap = executor.spawn(sleep(HOUR));
    assert_eq!(executor.advance(HOUR - Duration::from_nanos(1)), 1);
    assert!(!nap.is_ready());
    assert_eq!(executor.advance(Duration::from_nanos(1)), 1);
    assert!(nap.is_ready());
}

#[test]
fn timers_fire_by_deadline_and_ties_in_the_order_they_were_set() {
    let (executor, log) = (ManualExecutor::new(), Log::new());
    for (name, seconds) in [('a', 3), ('b', 1), ('c', 2), ('d', 1), ('e', 9)] {
        executor.spawn(then(sleep(seconds * SECOND), log.record(name)));
    }
    executor.advance(3 * SECOND);
    assert_eq!(log.take(), ['b', 'd', 'c', 'a']);
}

#[test]
fn one_advance_stops_at_every_deadline_on_the_way() {
    let (executor, log) = (ManualExecutor::new(), Log::new());
    let (began, ticks) = (executor.now(), log.clone());
    executor.spawn(async move {
        loop {
            sleep(2 * SECOND).await;
            ticks.push((now() - began).as_secs());
        }
    });
    executor.advance(7 * SECOND);
    assert_eq!((log.take(), executor.elapsed()), (vec![2, 4, 6], 7 * SECOND));
}

#[test]
fn a_deadline_in_the_past_does_not_turn_the_clock_back() {
    let executor = ManualExecutor::new();
    let began = executor.now();
    executor.advance(HOUR);
    executor.block_on(sleep_until(began));
    assert_eq!(executor.elapsed(), HOUR);
}

#[test]
fn a_timeout_fires_on_time_and_waits_for_clean_up_that_sleeps() {
    let executor = ManualExecutor::new();
    let work = pending::<()>().finally(sleep(SECOND));
    assert_eq!(executor.block_on(timeout(HOUR, work)), Err(TimedOut));
    assert_eq!(executor.elapsed(), HOUR + SECOND);
}

#[test]
fn a_timer_that_was_dropped_does_not_move_the_clock() {
    let executor = ManualExecutor::new().with_patience(Duration::ZERO);
    assert!(executor.try_block_on(then(timeout(HOUR, sleep(SECOND)), pending())).is_err());
    assert_eq!(executor.elapsed(), SECOND);
}

#[test]
fn a_day_of_retries_takes_no_real_time() {
    watchdog(|| {
        let executor = ManualExecutor::new();
        let backoff = Backoff::exponential(36, SECOND, HOUR).with_jitter(0.0);
        assert_eq!(executor.block_on(retry(backoff, || ready(Err::<(), _>("down")))), Err("down"));
        // Twelve pauses double from one second, and the rest are held to an hour.
        assert_eq!(executor.elapsed(), 4095 * SECOND + 24 * HOUR);
    });
}

#[test]
#[should_panic = "cannot advance that far"]
fn an_advance_beyond_the_end_of_time_panics() {
    ManualExecutor::new().advance(Duration::MAX);
}

#[test]
fn the_clock_waits_for_work_on_a_real_pool_within_its_patience() {
    watchdog(|| {
        let (pool, hour) = (CpuThreadPool::new(1), Duration::from_secs(3600));
        let slow = || Task::new(async { thread::sleep(Duration::from_millis(20)) });
        let executor = ManualExecutor::new().with_patience(hour);
        assert_eq!(executor.block_on(timeout(hour, slow().schedule_on(&pool))), Ok(()));
        assert_eq!(executor.block_on(timeout(hour, pool.spawn(slow()).shared())), Ok(()));
        assert_eq!(executor.elapsed(), Duration::ZERO);

        let executor = executor.with_patience(Duration::from_millis(10));
        let endless = Task::new(pending::<()>()).schedule_on(&pool);
        assert!(executor.block_on(timeout(hour, endless)).is_err());
    });
}

#[test]
fn a_deadlock_among_plain_async_blocks_names_the_function_that_has_them() {
    let executor = ManualExecutor::new().with_patience(Duration::ZERO);
    let stuck = cotask::scope(|s| async move {
        s.launch(async { std::future::pending().await });
    });
    let deadlock = executor.try_block_on(stuck).unwrap_err();
    assert_eq!(deadlock.backtraces().len(), 2);
    for trace in deadlock.backtraces() {
        assert!(trace.to_string().ends_with("names_the_function_that_has_them\n"), "{deadlock}");
    }
}

#[test]
fn the_clock_goes_on_as_soon_as_work_on_a_real_pool_ends_although_nobody_awaits_it_any_more() {
    watchdog(|| {
        let (executor, pool) = (ManualExecutor::new().with_patience(HOUR), CpuThreadPool::new(1));
        let work = pool.run(|| thread::sleep(Duration::from_millis(20)));
        executor.block_on(async {
            _ = select(work, ready(())).await;
            sleep(SECOND).await;
        });
        assert_eq!(executor.elapsed(), SECOND);
    });
}
