//! What these tests have in common: places to run in, a log, and small futures.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::task::{Poll, Waker};
use std::time::Duration;
use std::{mem, panic, thread};

use cotask::{
    CancellationToken, CpuThreadPool, ManualExecutor, Task, TaskExt, blocking_wait, yield_now,
};
use cotask_task::__internal::inject_yields;

use crate::support::chains::{TRAMPOLINED_DEPTH, beneath, nested};
use crate::support::{Reported, scaled, watchdog};

/// What is around the code under test.
#[derive(Clone, Copy, Debug)]
pub enum Setting {
    BlockingWait,
    Pool,
    NoExecutor,
}

impl Setting {
    pub const ALL: [Self; 3] = [Self::BlockingWait, Self::Pool, Self::NoExecutor];

    pub fn run<T: Send + 'static>(self, pool: &CpuThreadPool, task: Task<T>) -> T {
        match self {
            Self::BlockingWait => blocking_wait(task),
            Self::Pool => blocking_wait(pool.spawn(task)),
            Self::NoExecutor => futures::executor::block_on(task),
        }
    }
}

/// Runs `test` in each setting with a fresh log: at the top, beneath awaits that are not direct, and
/// beneath the trampoline's driver.
pub fn everywhere<F: Future<Output = ()> + Send + 'static>(test: fn(Log) -> F) {
    for setting in Setting::ALL {
        for (direct, indirect) in [(0, 0), (0, 40), (TRAMPOLINED_DEPTH, 0)] {
            let _note =
                OnFailure(|| eprintln!("failed in {setting:?}, at depth {direct} + {indirect}"));
            let task = beneath(direct, nested(indirect, Task::new(test(Log::default()))));
            watchdog(move || setting.run(&CpuThreadPool::new(2), task));
        }
    }
}

/// Runs `future` on a virtual clock, and gives its output and how long it took.
pub fn simulate<F: Future<Output: Send> + Send + 'static>(future: F) -> (F::Output, Duration) {
    watchdog(|| {
        let executor = ManualExecutor::new();
        (executor.block_on(future), executor.elapsed())
    })
}

/// Runs `test` once for each of so many seeds, with forced yields at the awaits that the seed picks.
pub fn with_injected_yields(seeds: usize, test: fn()) {
    watchdog(move || {
        for seed in 0..scaled(seeds) as u64 {
            inject_yields(Some(seed));
            test();
        }
    });
}

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// Calls its closure if it is dropped by a panic.
pub struct OnFailure<F: Fn()>(pub F);

impl<F: Fn()> Drop for OnFailure<F> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0();
        }
    }
}

/// A pool whose one worker is blocked until the sender is dropped. It logs `blocked`.
pub async fn blocked_pool(log: &Log) -> (CpuThreadPool, mpsc::Sender<()>) {
    let (pool, (release, held)) = (CpuThreadPool::new(1), mpsc::channel());
    let blocking = log.clone();
    pool.run(move || {
        blocking.push("blocked");
        _ = held.recv();
    });
    log.until("blocked").await;
    (pool, release)
}

pub async fn yields(count: usize) {
    for _ in 0..count {
        yield_now().await;
    }
}

/// Polls `future` with the caller's waker, and does not suspend.
pub async fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    poll_fn(|cx| Poll::Ready(Pin::new(&mut *future).poll(cx))).await
}

/// Panics without printing.
pub fn throw(message: impl Into<String>) -> ! {
    panic::resume_unwind(Box::new(message.into()))
}

/// The message of the panic that `future` must end with.
pub async fn panic_of(future: impl IntoFuture) -> String {
    future.await_try().await.err().expect("it should have panicked").to_string()
}

/// A panic message that no other test has, and its reports to the failure hook.
pub fn watched_message() -> (String, Reported) {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let message = format!("watched panic {}.", NEXT.fetch_add(1, Ordering::Relaxed));
    (message.clone(), Reported::containing(message))
}

pub fn fired_token() -> CancellationToken {
    let token = CancellationToken::new();
    token.cancel();
    token
}

/// What has happened, in order.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    entries: Vec<&'static str>,
    waiters: Vec<Waker>,
}

impl Log {
    pub fn push(&self, entry: &'static str) {
        let mut log = self.0.lock().unwrap();
        log.entries.push(entry);
        let waiters = mem::take(&mut log.waiters);
        drop(log);
        waiters.into_iter().for_each(|waiter| waiter.wake());
    }

    pub fn entries(&self) -> Vec<&'static str> {
        self.0.lock().unwrap().entries.clone()
    }

    /// The entries, for those whose order is a race.
    pub fn sorted(&self) -> Vec<&'static str> {
        let mut entries = self.entries();
        entries.sort_unstable();
        entries
    }

    /// Waits until `entry` has been logged.
    pub fn until(&self, entry: &'static str) -> impl Future<Output = ()> + Unpin + use<> {
        let this = self.clone();
        poll_fn(move |cx| {
            let mut log = this.0.lock().unwrap();
            if log.entries.contains(&entry) {
                return Poll::Ready(());
            }
            log.waiters.push(cx.waker().clone());
            Poll::Pending
        })
    }

    /// A value that logs `entry` when it is dropped.
    pub fn on_drop(&self, entry: &'static str) -> Local {
        Local(self.clone(), entry)
    }

    /// Logs `entry` when it is first polled.
    pub fn note(&self, entry: &'static str) -> Task<()> {
        let log = self.clone();
        Task::new(async move { log.push(entry) })
    }

    /// Suspends a few times and then logs `entry`, so a cancellation that reached it would show.
    pub fn slowly(&self, entry: &'static str) -> Task<()> {
        let log = self.clone();
        Task::new(async move {
            yields(3).await;
            log.push(entry);
        })
    }

    /// Logs `started` and never ends. If it is then cancelled or dropped, its async clean-up logs
    /// `cleaned`.
    pub fn hang(&self, started: &'static str, cleaned: &'static str) -> Task<()> {
        let started = self.note(started);
        let body = async {
            started.await;
            pending().await
        };
        Task::new(body.finally(self.slowly(cleaned)))
    }

    /// Panics with `message` once `entry` has been logged.
    pub fn fail_after(&self, entry: &'static str, message: impl Into<String>) -> Task<()> {
        let (logged, message) = (self.until(entry), message.into());
        Task::new(async {
            logged.await;
            throw(message)
        })
    }
}

/// See [`Log::on_drop`].
pub struct Local(Log, &'static str);

impl Drop for Local {
    fn drop(&mut self) {
        self.0.push(self.1);
    }
}
