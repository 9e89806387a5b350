//! Pools of several sizes, and ways to hold their workers and tasks in a known state.

use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use cotask::{CpuThreadPool, ExecutorRef, SemiFuture, blocking_wait, current_executor};
use futures::channel::oneshot;

use crate::support::tally::{Tally, on_drop};
use crate::support::watchdog;

const SIZES: &[usize] = if cfg!(miri) { &[1, 2] } else { &[1, 2, 16, 64] };

/// Runs `test` under a watchdog with each number of workers.
pub fn with_each_size(test: impl Fn(usize) + Copy + Send + 'static) {
    for &size in SIZES {
        eprintln!("with {size} workers");
        watchdog(move || test(size));
    }
}

/// The executor of the calling task.
pub fn here() -> ExecutorRef {
    current_executor().unwrap()
}

/// A pool, and a count of its threads that have started and stopped.
pub fn counted_pool(size: usize) -> (CpuThreadPool, Tally, Tally) {
    let (started, stopped) = (Tally::default(), Tally::default());
    let count = |tally: Tally| move || _ = tally.bump();
    let builder = CpuThreadPool::builder().threads(size);
    let builder =
        builder.on_thread_start(count(started.clone())).on_thread_stop(count(stopped.clone()));
    (builder.build().unwrap(), started, stopped)
}

/// Returns once `count` workers are each inside a task. They stay there until the result is dropped.
pub fn occupy(pool: &CpuThreadPool, count: usize) -> impl Send + use<> {
    let barrier = Arc::new(Barrier::new(count + 1));
    for _ in 0..count {
        let barrier = barrier.clone();
        pool.run(move || _ = (barrier.wait(), barrier.wait()));
    }
    barrier.wait();
    on_drop(move || _ = barrier.wait())
}

/// Returns once `future` has had its first poll on the pool.
pub fn spawn_and_poll<T: Send + 'static>(
    pool: &CpuThreadPool,
    future: impl Future<Output = T> + Send + 'static,
) -> SemiFuture<T> {
    let (sender, polled) = mpsc::channel::<()>();
    let handle = pool.spawn(async { futures::join!(future, async { drop(sender) }).0 });
    polled.recv().unwrap_err();
    handle
}

/// A future that holds on to its waker, and ends when the other half is dropped.
pub fn gate() -> (oneshot::Sender<()>, impl Future<Output = ()> + Send + Unpin) {
    let (key, opened) = oneshot::channel();
    (key, futures::FutureExt::map(opened, drop))
}

pub fn ends_cancelled<T>(handle: SemiFuture<T>) -> bool {
    blocking_wait(handle.await_try()).is_err_and(|exception| exception.is_cancelled())
}

/// For a state that sends no signal. The watchdog fails the test if it never comes.
pub fn eventually(mut holds: impl FnMut() -> bool) {
    while !holds() {
        thread::sleep(Duration::from_millis(1));
    }
}
