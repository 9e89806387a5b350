//! What Linux has counted for some threads, which tells their own doing from the effect of other load.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use cotask::CpuThreadPool;

use crate::fixtures::{eventually, occupy};
use crate::support::process::status_figure;
use crate::support::tally::Journal;

/// The threads' directories in `/proc`.
#[derive(Clone)]
pub struct Accounts(Vec<PathBuf>);

impl Accounts {
    pub fn of_this_thread() -> Self {
        Self(vec![this_thread()])
    }

    pub fn of_a_pool(workers: usize) -> (CpuThreadPool, Self) {
        let threads = Journal::new();
        let same = threads.clone();
        let builder = CpuThreadPool::builder().threads(workers);
        let pool = builder.on_thread_start(move || same.note(this_thread())).build().unwrap();
        drop(occupy(&pool, workers));
        (pool, Self(threads.entries()))
    }

    pub fn without_this_thread(mut self) -> Self {
        self.0.retain(|thread| *thread != this_thread());
        self
    }

    pub fn sleeps(&self) -> usize {
        self.read("status").map(|status| status_figure(&status, "voluntary_ctxt_switches")).sum()
    }

    pub fn cpu_time(&self) -> Duration {
        self.scheduler_time(0)
    }

    /// How long the threads have been ready to run, but without a core.
    pub fn time_kept_waiting(&self) -> Duration {
        self.scheduler_time(1)
    }

    pub fn stay_silent_for(&self, time: Duration) -> bool {
        let before = (self.sleeps(), self.cpu_time());
        thread::sleep(time);
        (self.sleeps(), self.cpu_time()) == before
            && self.read("status").all(|status| status.contains("S (sleeping)"))
    }

    /// Returns once none of the threads has run for a good while.
    pub fn wait_for_silence(&self) {
        eventually(|| self.stay_silent_for(Duration::from_millis(100)));
    }

    fn read(&self, file: &str) -> impl Iterator<Item = String> {
        self.0.iter().map(move |path| fs::read_to_string(path.join(file)).unwrap())
    }

    fn scheduler_time(&self, column: usize) -> Duration {
        let figure = |line: String| line.split(' ').nth(column).unwrap().parse::<u64>().unwrap();
        Duration::from_nanos(self.read("schedstat").map(figure).sum())
    }
}

fn this_thread() -> PathBuf {
    fs::canonicalize("/proc/thread-self").unwrap()
}
