//! Two statically dispatched interfaces, through which one workload runs on every runtime.

mod ours;
mod peers;

pub use ours::{Cotask, Tasks};
pub use peers::{AsyncExecutor, Boxes, Futures, StaticExecutor, Tokio};

/// The size of a pool, unless a workload is about another size.
pub const WORKERS: usize = 2;

/// A future that can be spawned. Its number is what the workload checks.
pub trait Sendable: Future<Output = u64> + Send + 'static {}

impl<F: Future<Output = u64> + Send + 'static> Sendable for F {}

/// A way to erase a future's type, so that it can recurse.
pub trait Nest: 'static {
    type Task<T: Send + 'static>: Future<Output = T> + Send + 'static;

    fn task<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> Self::Task<T>;

    /// Polls `future` on the calling thread, with no pool.
    fn block_on(future: impl Future<Output = u64>) -> u64;
}

/// What a nested call returns on the pool `P`.
pub type TaskOn<P> = <<P as Pool>::Nest as Nest>::Task<u64>;

/// A thread pool. The defaults are what the peers have in common.
pub trait Pool: Sync + 'static {
    type Nest: Nest;
    type Handle: Sendable;

    /// Pools are leaked, so that no workload pays for an `Arc` to reach its own.
    fn start(threads: usize) -> &'static Self;

    fn spawn(&self, future: impl Sendable) -> Self::Handle;

    /// Runs `future` on this pool, for a caller that awaits it at once.
    fn offload(&self, future: impl Sendable) -> impl Sendable {
        self.spawn(future)
    }

    /// Polls `future` on the calling thread, which runs none of the pool's work.
    fn block_on(&self, future: impl Future<Output = u64>) -> u64 {
        Self::Nest::block_on(future)
    }

    /// Runs `future` on a worker and blocks until it is done.
    fn run(&self, future: impl Sendable) -> u64 {
        self.block_on(self.offload(future))
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        futures_lite::future::yield_now()
    }

    /// Runs `children` concurrently within the calling task.
    fn collect(
        children: impl Iterator<Item = TaskOn<Self>> + Send,
    ) -> impl Future<Output = Vec<u64>> + Send {
        futures::future::join_all(children)
    }
}

/// Enters `workload::<P>(arguments)` in a row, for cotask's pool and for each peer's.
macro_rules! on_pools {
    ($row:expr, $workload:ident($($argument:expr),*)) => {{
        use $crate::runtimes::{AsyncExecutor, Cotask, Futures, Tokio};
        $row.cotask(move || $workload::<Cotask>($($argument),*))
            .peer("tokio", move || $workload::<Tokio>($($argument),*))
            .peer("async-executor", move || $workload::<AsyncExecutor>($($argument),*))
            .peer("futures", move || $workload::<Futures>($($argument),*))
    }};
}

/// Enters `workload::<N>(arguments)` in a row, for `Task` and for `Box::pin`.
macro_rules! on_nests {
    ($row:expr, $workload:ident($($argument:expr),*)) => {{
        use $crate::runtimes::{Boxes, Tasks};
        let (ours, theirs) = ($workload::<Tasks>, $workload::<Boxes>);
        $row.cotask(move || ours($($argument),*))
            .peer("Box::pin", move || theirs($($argument),*))
    }};
}

pub(crate) use {on_nests, on_pools};

/// Lets every task reach `value` without counting references.
pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
