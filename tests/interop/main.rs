//! Life beside other runtimes and libraries.

mod dependencies;
#[cfg(all(feature = "macros", feature = "tracing"))]
mod instrument;
mod libraries;
mod runtimes;
#[path = "../support/scratch.rs"]
mod scratch;
#[cfg(feature = "tracing")]
mod spans;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "tokio")]
mod tokio_blocking;
#[cfg(feature = "tokio")]
mod tokio_budget;
#[cfg(feature = "tokio")]
mod tokio_executor;
#[cfg(all(feature = "tokio", not(miri)))]
mod tokio_exit;
#[cfg(feature = "tokio")]
mod tokio_threads;
#[cfg(feature = "tokio")]
mod tokio_with_pool;

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

const MOMENT: Duration = Duration::from_millis(2);
const HOUR: Duration = Duration::from_secs(3600);

fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

/// With one worker, so that a test which blocks it hangs.
fn multi_thread() -> Runtime {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("tokio")
        .enable_time()
        .build()
        .unwrap()
}

fn thread_name() -> String {
    std::thread::current().name().unwrap_or_default().to_owned()
}

fn pool() -> cotask::CpuThreadPool {
    cotask::CpuThreadPool::builder().threads(2).thread_name("pool").build().unwrap()
}

/// Spawns `test` as a tokio task, on a runtime of each flavour.
#[cfg(feature = "tokio")]
fn on_both_flavours<F: Future<Output = ()> + Send + 'static>(test: fn() -> F) {
    support::watchdog(move || {
        for runtime in [current_thread(), multi_thread()] {
            runtime.block_on(runtime.spawn(test())).unwrap();
        }
    });
}

/// Whether `message` is tokio's refusal of `block_in_place`, which tokio 1.55 words differently.
#[cfg(feature = "tokio")]
fn is_tokios_refusal(message: &str) -> bool {
    message.contains("can call blocking only") || message.contains("cannot call `block_in_place`")
}
