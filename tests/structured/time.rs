//! `sleep` and `timeout`, on a virtual clock and on the system's.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use cotask::{
    Cancelled, ManualExecutor, Task, TaskExt, TimedOut, collect_all, interval, is_cancelled, now,
    scope, sleep, sleep_until, timeout, timeout_at,
};
use futures::FutureExt;

use crate::kit::{blocked_pool, everywhere, panic_of, poll_once, seconds, simulate, throw};
use crate::support::watchdog;

#[test]
fn the_clock_starts_at_the_first_poll() {
    let nap = simulate(async {
        let (nap, limited) = (sleep(seconds(5)), timeout(seconds(7), pending::<()>()));
        sleep(seconds(100)).await;
        nap.await;
        limited.await
    });
    assert_eq!(nap, (Err(TimedOut), seconds(112)));
}

#[test]
fn deadlines_follow_the_executors_clock_in_every_child() {
    let woken = simulate(scope(|s| async move {
        let began = now();
        let child = |at| {
            s.spawn(async move {
                sleep_until(began + seconds(at)).shield().await;
                (now() - began).as_secs()
            })
        };
        let woken = collect_all([30, 10, 20].map(child)).await;
        (woken, timeout_at(began + seconds(45), pending::<()>()).await)
    }));
    assert_eq!(woken, ((vec![30, 10, 20], Err(TimedOut)), seconds(45)));
}

#[test]
fn a_sleep_is_cancelled_at_once() {
    let cancelled = simulate(sleep(seconds(100)).cancel_on(sleep(seconds(1))));
    assert_eq!(cancelled, (Err(Cancelled), seconds(1)));
}

#[test]
fn a_result_in_time_passes_through_and_the_timer_is_gone() {
    watchdog(|| {
        let executor = ManualExecutor::new();
        let task = executor.spawn(async {
            assert_eq!(timeout(seconds(5), sleep(seconds(1))).await, Ok(()));
            let failing = sleep(seconds(1)).map(|()| throw("child"));
            assert_eq!(panic_of(timeout(seconds(5), failing)).await, "child");
            sleep(seconds(100)).await;
        });
        executor.advance(seconds(2));
        assert_eq!(executor.advance(seconds(50)), 0, "nothing wakes the task");
        executor.block_on(task);
    });
}

#[test]
fn a_timeout_waits_for_clean_up_however_long_that_takes() {
    let slow = pending::<()>().finally(sleep(seconds(60)));
    assert_eq!(simulate(timeout(seconds(1), slow)), (Err(TimedOut), seconds(61)));
}

#[test]
fn a_value_or_a_panic_beats_the_timeout() {
    assert_eq!(simulate(timeout(seconds(5), sleep(seconds(5)))), (Ok(()), seconds(5)));
    assert_eq!(simulate(timeout(seconds(1), sleep(seconds(5)).shield())), (Ok(()), seconds(5)));
    let failing = pending::<()>().finally(async { throw("clean-up") });
    assert_eq!(simulate(panic_of(timeout(seconds(1), failing))).0, "clean-up");
}

#[test]
fn the_child_is_polled_at_least_once_and_again_at_the_deadline() {
    let polls_within = |limit| {
        let counting = async move {
            let mut polls = 0;
            let child = poll_fn(|_| {
                polls += 1;
                Poll::<()>::Pending
            });
            assert_eq!(timeout(limit, child).await, Err(TimedOut));
            polls
        };
        simulate(counting).0
    };
    assert_eq!([seconds(0), seconds(1)].map(polls_within), [1, 2]);
    assert_eq!(timeout(Duration::ZERO, async { 1 }).now_or_never(), Some(Ok(1)));
}

#[test]
fn each_of_two_nested_timeouts_reports_its_own_expiry() {
    let nested = |outer, inner| timeout(seconds(outer), timeout(seconds(inner), pending::<()>()));
    assert_eq!(simulate(nested(1, 2)), (Err(TimedOut), seconds(1)));
    assert_eq!(simulate(nested(2, 1)), (Ok(Err(TimedOut)), seconds(1)));
}

#[test]
fn the_callers_cancellation_is_not_mistaken_for_a_timeout() {
    let slow = pending::<()>().finally(sleep(seconds(10)));
    let cancelled = timeout(seconds(5), slow).cancel_on(sleep(seconds(1)));
    assert_eq!(simulate(cancelled), (Err(Cancelled), seconds(11)));
}

#[test]
fn real_timers_need_no_set_up_and_never_fire_early() {
    everywhere(|_| async {
        let naps = (0..40).map(|n| async move {
            let (began, length) = (Instant::now(), Duration::from_micros(n * 137 % 3000));
            if n % 2 == 0 {
                sleep(length).await;
            } else {
                assert_eq!(timeout(length, pending::<()>()).await, Err(TimedOut));
            }
            assert!(began.elapsed() >= length);
        });
        collect_all(naps).await;
    });
}

#[test]
fn a_short_timer_is_not_held_up_by_a_long_one_and_wakes_its_latest_poller() {
    everywhere(|_| async {
        let (mut long, mut short) = (sleep(seconds(100_000)), sleep(Duration::from_millis(5)));
        assert!(poll_once(&mut long).await.is_pending());
        (&mut short).now_or_never();
        short.await;
    });
}

#[test]
fn extreme_durations_neither_panic_nor_fire() {
    let year = seconds(365 * 86_400);
    for length in [Duration::MAX, seconds(u64::MAX / 2), seconds(1 << 40), year * 585, year * 100] {
        let waits = move || {
            cotask::collect_any([
                Task::new(sleep(length)),
                Task::new(timeout(length, pending::<()>()).map(drop)),
            ])
        };
        assert_eq!(simulate(timeout(year, waits())).0, Err(TimedOut));
        let real =
            watchdog(move || cotask::blocking_wait(timeout(Duration::from_millis(2), waits())));
        assert_eq!(real, Err(TimedOut));
    }
    assert_eq!(sleep(Duration::ZERO).now_or_never(), Some(()));
    assert_eq!(sleep_until(Instant::now() - Duration::from_millis(1)).now_or_never(), Some(()));
}

#[test]
fn a_timeout_does_not_wait_for_a_blocked_pool_and_the_child_never_runs() {
    everywhere(|log| async move {
        let (pool, release) = blocked_pool(&log).await;
        let queued = log.note("ran").schedule_on(&pool);
        assert_eq!(timeout(Duration::from_millis(1), queued).await, Err(TimedOut));
        drop(release);
        pool.join_async().await;
        assert_eq!(log.entries(), ["blocked"]);
    });
}

#[test]
fn a_timeout_reaches_a_child_that_never_suspends() {
    everywhere(|_| async {
        let limit = Duration::from_millis(2);
        let asking = async {
            while !is_cancelled() {
                std::thread::yield_now();
            }
        };
        assert_eq!(timeout(limit, asking).await, Ok(()));

        let busy = async {
            loop {
                Task::new(async {}).await;
            }
        };
        assert!(timeout(limit, busy).await.is_err());
    });
}

#[test]
fn a_timeout_that_has_ended_wakes_nobody_although_it_is_kept() {
    let executor = ManualExecutor::new();
    executor.spawn(async {
        let mut kept = pin!(timeout(seconds(1), cotask::yield_now()));
        kept.as_mut().await.unwrap();
        sleep(seconds(3)).await;
    });
    executor.drain();
    assert_eq!(executor.advance(seconds(2)), 0);
}

#[test]
fn the_errors_say_what_happened() {
    assert_eq!(TimedOut.to_string(), "the task timed out");
    assert_eq!(Cancelled.to_string(), "the task was cancelled");
}

#[test]
fn an_interval_keeps_its_rate_and_skips_the_ticks_that_it_has_missed() {
    let (ticks, _) = simulate(async {
        let (began, mut each_ten, mut ticks) = (now(), interval(seconds(10)), Vec::new());
        for work in [3, 25, 0, 0] {
            // A tick that is given up is not lost.
            let early = timeout(seconds(1), each_ten.tick()).await;
            let due = if let Ok(due) = early { due } else { each_ten.tick().await };
            ticks.push([due, now()].map(|time| (time - began).as_secs()));
            sleep(seconds(work)).await;
        }
        ticks
    });
    assert_eq!(ticks, [[0, 0], [10, 10], [20, 35], [40, 40]]);
    assert!(std::panic::catch_unwind(|| interval(Duration::ZERO).period()).is_err());
}
