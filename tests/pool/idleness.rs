//! What idle workers cost, by the kernel's own accounts. Other load can only make these smaller.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use cotask::{CpuThreadPool, blocking_wait};

use crate::fairness::ping_pong;
use crate::fixtures::{eventually, gate, occupy, spawn_and_poll};
use crate::support::process::status_figure;
use crate::support::tally::{Journal, Tally};
use crate::support::watchdog;

const WORKERS: usize = 16;

/// The directories in `/proc` of some threads.
#[derive(Clone)]
struct Accounts(Journal<PathBuf>);

impl Accounts {
    fn of_a_pool() -> (CpuThreadPool, Self) {
        let accounts = Self(Journal::new());
        let same = accounts.clone();
        let builder = CpuThreadPool::builder().threads(WORKERS);
        let pool = builder.on_thread_start(move || same.add_this_thread()).build().unwrap();
        drop(occupy(&pool, WORKERS));
        (pool, accounts)
    }

    fn add_this_thread(&self) {
        self.0.note(fs::canonicalize("/proc/thread-self").unwrap());
    }

    fn read(&self, file: &str) -> impl Iterator<Item = String> {
        self.0.entries().into_iter().map(move |path| fs::read_to_string(path.join(file)).unwrap())
    }

    fn sleeps(&self) -> usize {
        self.read("status").map(|status| status_figure(&status, "voluntary_ctxt_switches")).sum()
    }

    fn cpu_time(&self) -> Duration {
        let nanoseconds = |line: String| line.split(' ').next().unwrap().parse::<u64>().unwrap();
        Duration::from_nanos(self.read("schedstat").map(nanoseconds).sum())
    }

    /// Returns once none of the threads has run for a good while.
    fn wait_for_silence(&self) {
        eventually(|| {
            let before = (self.sleeps(), self.cpu_time());
            thread::sleep(Duration::from_millis(300));
            (self.sleeps(), self.cpu_time()) == before
                && self.read("status").all(|status| status.contains("S (sleeping)"))
        });
    }
}

#[test]
fn idle_workers_stop_running_altogether_even_with_a_task_suspended_and_a_join_under_way() {
    watchdog(|| {
        let ((pool, accounts), (key, gate)) = (Accounts::of_a_pool(), gate());
        spawn_and_poll(&pool, gate);
        accounts.wait_for_silence();
        let closed = pool.join_async();
        accounts.wait_for_silence();
        drop(key);
        blocking_wait(closed);
    });
}

#[test]
fn a_thread_in_a_blocking_wait_stops_running_altogether() {
    watchdog(|| {
        let (accounts, (key, gate)) = (Accounts(Journal::new()), gate());
        let same = accounts.clone();
        let waiter = thread::spawn(move || {
            same.add_this_thread();
            blocking_wait(gate);
        });
        eventually(|| !accounts.0.entries().is_empty());
        accounts.wait_for_silence();
        drop(key);
        waiter.join().unwrap();
    });
}

#[test]
fn a_trickle_of_jobs_wakes_few_workers_and_does_not_keep_them_spinning() {
    const JOBS: u32 = 100;
    const INTERVAL: Duration = Duration::from_millis(10);
    watchdog(|| {
        let (pool, accounts) = Accounts::of_a_pool();
        accounts.wait_for_silence();
        let before = (accounts.sleeps(), accounts.cpu_time());
        for _ in 0..JOBS {
            pool.run(|| {});
            thread::sleep(INTERVAL);
        }
        let (sleeps, cpu_time) = (accounts.sleeps() - before.0, accounts.cpu_time() - before.1);
        assert!(sleeps <= 4 * JOBS as usize, "{sleeps} sleeps");
        assert!(cpu_time <= INTERVAL * JOBS / 5, "{cpu_time:?}");
    });
}

#[test]
#[cfg_attr(cotask_sanitize, ignore = "a round takes as long as a watch")]
fn two_tasks_that_wake_each_other_do_not_wake_a_sleeper_each_time() {
    const ROUNDS: usize = 100_000;
    watchdog(|| {
        let ((pool, accounts), rounds) = (Accounts::of_a_pool(), Tally::default());
        let (began, before) = (Instant::now(), accounts.sleeps());
        let players = pool.spawn(ping_pong(rounds.clone()));
        eventually(|| rounds.get() >= ROUNDS);
        let sleeps = accounts.sleeps() - before;
        // One worker watches the busy one, and takes a few naps each millisecond.
        let allowed = rounds.get() / 10 + 4 * began.elapsed().as_millis() as usize;
        players.job().cancel();
        assert!(sleeps <= allowed, "{sleeps} sleeps in {} rounds", rounds.get());
    });
}
