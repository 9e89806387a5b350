//! What idle workers cost, and how soon they get up, by the kernel's own accounts.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use cotask::{CpuThreadPool, blocking_wait, current_executor, scope};

use crate::accounts::Accounts;
use crate::fairness::ping_pong;
use crate::fixtures::{eventually, gate, spawn_and_poll};
use crate::support::tally::Tally;
use crate::support::{EMULATOR, watchdog};

const WORKERS: usize = 16;

/// The threads fall asleep without spinning for long, and then nothing wakes them.
#[track_caller]
fn assert_come_to_rest(accounts: &Accounts) {
    let before = accounts.cpu_time();
    accounts.wait_for_silence();
    let spent = accounts.cpu_time() - before;
    assert!(spent < Duration::from_millis(50), "they ran on for {spent:?}");
    assert!(accounts.stay_silent_for(Duration::from_millis(1200)), "one woke for nothing");
}

#[test]
fn idle_workers_stop_running_altogether_even_with_a_task_suspended_and_a_join_under_way() {
    watchdog(|| {
        let ((pool, accounts), (key, gate)) = (Accounts::of_a_pool(WORKERS), gate());
        spawn_and_poll(&pool, gate);
        assert_come_to_rest(&accounts);
        let closed = pool.join_async();
        assert_come_to_rest(&accounts);
        drop(key);
        blocking_wait(closed);
    });
}

#[test]
fn a_thread_in_a_blocking_wait_stops_running_altogether() {
    watchdog(|| {
        let ((sender, accounts), (key, gate)) = (mpsc::channel(), gate());
        let waiter = thread::spawn(move || {
            sender.send(Accounts::of_this_thread()).unwrap();
            blocking_wait(gate);
        });
        assert_come_to_rest(&accounts.recv().unwrap());
        drop(key);
        waiter.join().unwrap();
    });
}

#[test]
#[cfg_attr(cotask_sanitize, ignore = "the sanitizer's own work would count")]
fn a_trickle_of_tasks_wakes_one_worker_each_and_takes_at_most_three_percent_of_a_core() {
    const TASKS: u32 = 50;
    const INTERVAL: Duration = Duration::from_millis(10);
    watchdog(|| {
        let (pool, accounts) = Accounts::of_a_pool(WORKERS);
        let is_cheap = || {
            accounts.wait_for_silence();
            let before = (accounts.sleeps(), accounts.cpu_time());
            for _ in 0..TASKS {
                pool.run(|| {});
                thread::sleep(INTERVAL);
            }
            let (sleeps, cpu_time) = (accounts.sleeps() - before.0, accounts.cpu_time() - before.1);
            eprintln!("{sleeps} sleeps and {cpu_time:?} for {TASKS} tasks");
            // An emulator's own work counts as the thread's.
            let is_light = EMULATOR.is_some() || cpu_time <= INTERVAL * TASKS * 3 / 100;
            sleeps <= TASKS as usize * 3 / 2 && is_light
        };
        // A thread is also charged for interrupts, and for caches that others have emptied.
        assert!((0..10).any(|_| is_cheap()));
    });
}

/// How long a child waits for the other worker while its parent spins, not counting the time for which
/// that worker had no core.
fn delay_of_a_steal(pool: &CpuThreadPool, accounts: Accounts, earlier_children: usize) -> Duration {
    blocking_wait(pool.spawn(async move {
        let executor = current_executor().unwrap();
        for _ in 0..earlier_children {
            executor.spawn(async {}).await;
            // The other worker may be waiting for this very core.
            thread::yield_now();
        }
        let thief = accounts.without_this_thread();
        let kept_waiting = thief.time_kept_waiting();
        let (child, queued) = (executor.spawn(async { Instant::now() }), Instant::now());
        while !child.is_ready() {
            thread::yield_now();
        }
        let delay = child.await.saturating_duration_since(queued);
        delay.saturating_sub(thief.time_kept_waiting() - kept_waiting)
    }))
}

#[test]
fn an_idle_worker_takes_the_child_of_a_task_that_spins_within_milliseconds() {
    watchdog(|| {
        let (pool, accounts) = Accounts::of_a_pool(2);
        // After a run of children that their own worker took at once, a short queue wakes nobody.
        for earlier_children in [0, 100] {
            let mut delays = [(); 20].map(|()| {
                thread::sleep(Duration::from_millis(2));
                delay_of_a_steal(&pool, accounts.clone(), earlier_children)
            });
            delays.sort();
            eprintln!("after {earlier_children} children: {delays:?}");
            assert!(delays[delays.len() * 3 / 4] < Duration::from_millis(3));
        }
    });
}

#[test]
#[cfg_attr(cotask_sanitize, ignore = "a round takes as long as a watch")]
fn two_tasks_that_wake_each_other_do_not_wake_a_sleeper_each_time() {
    const ROUNDS: usize = 100_000;
    watchdog(|| {
        let ((pool, accounts), rounds) = (Accounts::of_a_pool(WORKERS), Tally::default());
        accounts.wait_for_silence();
        let (began, before) = (Instant::now(), accounts.sleeps());
        let players = pool.spawn(ping_pong(rounds.clone()));
        eventually(|| rounds.get() >= ROUNDS);
        let sleeps = accounts.sleeps() - before;
        // One worker watches the busy one, and takes a few naps each millisecond.
        let allowed = rounds.get() / 100 + 4 * began.elapsed().as_millis() as usize;
        players.job().cancel();
        assert!(sleeps <= allowed, "{sleeps} sleeps in {} rounds", rounds.get());
    });
}

#[test]
#[cfg_attr(cotask_sanitize, ignore = "a round takes as long as a watch")]
fn a_loop_of_scopes_with_two_small_children_does_not_wake_a_sleeper_each_time() {
    const ROUNDS: usize = 50_000;
    watchdog(|| {
        let (pool, accounts) = Accounts::of_a_pool(WORKERS);
        accounts.wait_for_silence();
        let (began, before) = (Instant::now(), accounts.sleeps());
        blocking_wait(pool.spawn(async {
            for _ in 0..ROUNDS {
                scope(|s| async move { _ = (s.launch(async {}), s.launch(async {})) }).await;
            }
        }));
        let sleeps = accounts.sleeps() - before;
        let allowed = ROUNDS / 100 + 4 * began.elapsed().as_millis() as usize;
        assert!(sleeps <= allowed, "{sleeps} sleeps in {ROUNDS} rounds");
    });
}
