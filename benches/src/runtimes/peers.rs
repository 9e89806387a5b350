//! The Rust peers behind the common interfaces.

use std::future::pending;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;

use futures::future::{BoxFuture, RemoteHandle};
use futures::task::SpawnExt;
use futures_lite::future::block_on;
use tokio::runtime::{Builder, Runtime};

use super::{Nest, Pool, Sendable, leak};

/// One `Pin<Box<dyn Future + Send>>` for each call, polled on the native stack.
pub struct Boxes;

impl Nest for Boxes {
    type Task<T: Send + 'static> = BoxFuture<'static, T>;

    #[inline(always)]
    fn task<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> Self::Task<T> {
        Box::pin(future)
    }

    fn block_on(future: impl Future<Output = u64>) -> u64 {
        block_on(future)
    }
}

/// The multi-thread runtime, with no I/O driver and, unless asked, no time driver.
pub struct Tokio(pub Runtime);

impl Tokio {
    pub fn with_timers(threads: usize) -> &'static Self {
        Self::build(Builder::new_multi_thread().enable_time(), threads)
    }

    fn build(builder: &mut Builder, threads: usize) -> &'static Self {
        let runtime = builder.worker_threads(threads).build();
        leak(Self(runtime.expect("tokio starts")))
    }
}

/// A `JoinHandle` that unwraps its result and is no larger for it.
pub struct TokioHandle(tokio::task::JoinHandle<u64>);

impl Future for TokioHandle {
    type Output = u64;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<u64> {
        let polled = Pin::new(&mut self.0).poll(cx);
        polled.map(|result| result.expect("the task succeeds"))
    }
}

impl Pool for Tokio {
    type Nest = Boxes;
    type Handle = TokioHandle;

    fn start(threads: usize) -> &'static Self {
        Self::build(&mut Builder::new_multi_thread(), threads)
    }

    fn spawn(&self, future: impl Sendable) -> Self::Handle {
        TokioHandle(self.0.spawn(future))
    }

    fn block_on(&self, future: impl Future<Output = u64>) -> u64 {
        self.0.block_on(future)
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        tokio::task::yield_now()
    }
}

/// async-executor's two executors have the same methods and no trait in common.
macro_rules! smol_pool {
    ($pool:ident) => {
        impl Pool for $pool {
            type Nest = Boxes;
            type Handle = async_executor::Task<u64>;

            fn start(threads: usize) -> &'static Self {
                let pool = leak(Self::default());
                for _ in 0..threads {
                    thread::spawn(|| block_on(pool.0.run(pending::<()>())));
                }
                pool
            }

            fn spawn(&self, future: impl Sendable) -> Self::Handle {
                self.0.spawn(future)
            }
        }
    };
}

#[derive(Default)]
pub struct AsyncExecutor(async_executor::Executor<'static>);

smol_pool!(AsyncExecutor);

/// async-executor without its list of live tasks. It can never be shut down or dropped, as the
/// other pools can, so it is a reference.
pub struct StaticExecutor(&'static async_executor::StaticExecutor);

impl Default for StaticExecutor {
    fn default() -> Self {
        Self(async_executor::Executor::new().leak())
    }
}

smol_pool!(StaticExecutor);

/// `futures::executor::ThreadPool`. It polls a task that woke itself again at once, without
/// queueing it, so a yield here lets no other task run.
pub struct Futures(futures::executor::ThreadPool);

impl Pool for Futures {
    type Nest = Boxes;
    type Handle = RemoteHandle<u64>;

    fn start(threads: usize) -> &'static Self {
        let mut builder = futures::executor::ThreadPool::builder();
        let pool = builder.pool_size(threads).create();
        leak(Self(pool.expect("the pool starts")))
    }

    fn spawn(&self, future: impl Sendable) -> Self::Handle {
        self.0.spawn_with_handle(future).expect("the pool runs")
    }

    fn block_on(&self, future: impl Future<Output = u64>) -> u64 {
        futures::executor::block_on(future)
    }
}
