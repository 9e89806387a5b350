//! Tokio's `Handle` as an executor, and finding out whether a thread is one of tokio's workers.

use tokio::runtime::{Handle, RuntimeFlavor, worker_index};

use super::Executor;
use crate::runtime::{Next, Runnable};

/// Each runnable is a tokio task. Timers follow the system's clock.
impl Executor for Handle {
    fn submit(&self, runnable: Runnable) {
        self.spawn(run(runnable));
    }
}

async fn run(mut runnable: Runnable) {
    loop {
        runnable = match runnable.step() {
            Next::Yielded(runnable) => runnable,
            Next::Resumes(waiter) => return waiter.submit(),
            Next::Idle | Next::Awaits(_) => return,
        };
        // Unlike a new spawn, this lets tokio serve its timers and sockets first.
        tokio::task::yield_now().await;
    }
}

/// The kind of tokio runtime whose tasks would be held up if the calling thread blocked.
///
/// A thread that has merely entered a runtime gets `None`, as does one in `spawn_blocking`, in
/// `block_in_place` or in the `block_on` of a multi-thread runtime. Tokio names only the runtime
/// that was entered last, so that is taken to be the worker's own.
pub fn tokio_worker_flavor() -> Option<RuntimeFlavor> {
    worker_index().and_then(|_| Some(Handle::try_current().ok()?.runtime_flavor()))
}
