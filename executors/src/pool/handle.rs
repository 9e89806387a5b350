//! The pool as its users see it.

use std::sync::Arc;
use std::{fmt, io};

use cotask_task::__internal::sync::{global, thread};
use cotask_task::__internal::{block_on, spawn};
use cotask_task::{Executor, ExecutorRef, Runnable, SemiFuture, promise};
use futures_task::{FutureObj, Spawn, SpawnError};

use super::config::{Config, core_count};
use super::lifecycle::with_tokio_relieved;
use super::shared::{Prioritized, Shared};
use super::worker::with_local;
use super::{PoolBuilder, PoolStats, Priority};

static GLOBAL: global::LazyLock<CpuThreadPool> = global::LazyLock::new(|| {
    let pool = CpuThreadPool::builder().thread_name("cotask-global").build();
    let mut pool = pool.expect("cannot start the global pool");
    Arc::get_mut(&mut pool.0).expect("it has one handle").is_global = true;
    pool
});

/// A work-stealing pool of threads for tasks that compute.
///
/// A worker runs the tasks that a task has started next, in order, so recursion goes depth first
/// and holds little memory. All else runs first in, first out, and gets a turn every millisecond.
/// Idle workers use no CPU. Clones are handles to the same pool.
///
/// ```
/// use cotask::{CpuThreadPool, blocking_wait};
///
/// let pool = CpuThreadPool::new(2);
/// let halves = [1..=500, 501..=1000].map(|range| pool.run(|| range.sum::<u32>()));
/// assert_eq!(halves.map(blocking_wait).iter().sum::<u32>(), 500_500);
/// ```
///
/// # Dropping
///
/// Dropping the last handle is a [`join`](Self::join), or a [`shutdown`](Self::shutdown) during a
/// panic. On one of the pool's own threads it does not wait: the threads exit when they are done.
/// An [`ExecutorRef`] is not a handle, and delays nothing.
#[derive(Clone)]
pub struct CpuThreadPool(Arc<Owner>);

struct Owner {
    pool: Arc<Shared>,
    low: ExecutorRef,
    normal: ExecutorRef,
    high: ExecutorRef,
    is_global: bool,
}

impl CpuThreadPool {
    /// A pool of `threads` workers.
    ///
    /// # Panics
    ///
    /// If `threads` is 0, or a thread cannot be started. [`builder`](Self::builder) gives these as
    /// errors.
    #[track_caller]
    pub fn new(threads: usize) -> Self {
        match Self::builder().threads(threads).build() {
            Ok(pool) => pool,
            Err(error) => panic!("cannot start a pool of {threads} threads: {error}"),
        }
    }

    /// Configures a pool.
    pub fn builder() -> PoolBuilder {
        PoolBuilder::new()
    }

    /// The pool that the whole process shares. It starts on first use, with the default size, and
    /// never stops.
    ///
    /// # Panics
    ///
    /// If its threads cannot be started.
    pub fn global() -> &'static Self {
        &GLOBAL
    }

    pub(super) fn start(config: Config, threads: usize) -> io::Result<Self> {
        let pool = Shared::new(config);
        let at = |priority| {
            ExecutorRef::from_arc(Arc::new(Prioritized { pool: pool.clone(), priority }))
        };
        let (low, high) = (at(Priority::Low), at(Priority::High));
        let owner = Owner {
            normal: ExecutorRef::from_arc(pool.clone()),
            low,
            high,
            pool,
            is_global: false,
        };
        if let Err(error) = owner.pool.resize(threads) {
            // No worker is left to close it.
            owner.pool.registry.close();
            return Err(error);
        }
        Ok(Self(Arc::new(owner)))
    }

    /// A reference to the pool, equal to the [`current_executor`](cotask_task::current_executor) of
    /// its tasks.
    #[inline]
    pub fn executor(&self) -> ExecutorRef {
        with_local(&self.0.pool, |local| {
            local.map_or(&self.0.normal, |local| &local.executor).clone()
        })
    }

    /// The pool as an executor whose tasks, and their children, have `priority` each time they are
    /// queued.
    pub fn with_priority(&self, priority: Priority) -> ExecutorRef {
        match priority {
            Priority::Low => self.0.low.clone(),
            Priority::Normal => self.executor(),
            Priority::High => self.0.high.clone(),
        }
    }

    /// Starts `future` on the pool, with the caller's context and no parent job.
    #[inline]
    pub fn spawn<F>(&self, future: F) -> SemiFuture<F::Output>
    where
        F: IntoFuture<Output: Send + 'static, IntoFuture: Send + 'static>,
    {
        spawn(self.executor(), future)
    }

    /// Starts a task on the pool that calls `work`.
    #[inline]
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> SemiFuture<T> {
        self.spawn(async { work() })
    }

    /// Runs `future` on the pool, and blocks until it has ended. It may borrow, and so may its
    /// output.
    ///
    /// ```
    /// use cotask::{CpuThreadPool, current_executor};
    ///
    /// let pool = CpuThreadPool::new(2);
    /// let mut words = ["pear", "fig", "apple"];
    /// let first = pool.block_on(async {
    ///     assert_eq!(current_executor(), Some(pool.executor()));
    ///     words.sort();
    ///     words.first()
    /// });
    /// assert_eq!(first, Some(&"apple"));
    /// ```
    ///
    /// The future is polled and dropped as a task of the pool, with the caller's context and no
    /// parent job. If the caller is a worker of any pool, or of a multi-thread tokio runtime with
    /// the `tokio` feature, another thread takes over its duties. Any other thread just blocks, so
    /// the future must not wait for a task that only the calling thread can run.
    ///
    /// # Panics
    ///
    /// It rethrows the future's panic. It panics with a message if the future is cancelled, because
    /// the pool has closed or is shut down meanwhile. The future has been dropped by then.
    pub fn block_on<F>(&self, future: F) -> F::Output
    where
        F: IntoFuture<Output: Send, IntoFuture: Send>,
    {
        with_tokio_relieved(|| block_on(self.executor(), future.into_future()))
    }

    /// Changes the number of workers, without waiting. One that is no longer needed leaves after
    /// the step that it has in hand, and no task is lost.
    ///
    /// # Errors
    ///
    /// If `threads` is 0, the pool has closed, or a thread cannot be started. The pool is then as
    /// it was.
    pub fn resize(&self, threads: usize) -> io::Result<()> {
        self.0.pool.resize(threads)
    }

    /// What the pool is doing now.
    pub fn stats(&self) -> PoolStats {
        self.0.pool.stats()
    }

    /// Blocks until every started task has ended, and closes the pool. Async code uses
    /// [`join_async`](Self::join_async).
    ///
    /// Until then the pool works as usual, except that a task which nothing can wake any more is
    /// cancelled. After five seconds the [failure hook](cotask_task::set_failure_hook) is told what
    /// it waits for. Work that is sent to a closed pool resolves as cancelled.
    ///
    /// # Panics
    ///
    /// On one of the pool's own threads, where it could never end, and on the global pool.
    #[track_caller]
    pub fn join(&self) {
        self.check_can_join();
        self.0.close();
    }

    /// Begins a [`join`](Self::join) without blocking, and gives a handle that ends with it.
    ///
    /// # Panics
    ///
    /// As `join` does, or if the thread that does the waiting cannot be started.
    #[track_caller]
    pub fn join_async(&self) -> SemiFuture<()> {
        self.check_can_join();
        let (pool, (promise, closed)) = (self.0.pool.clone(), promise());
        pool.stop();
        thread::spawn(move || {
            pool.wait_until_closed();
            _ = promise.set_value(());
        });
        closed
    }

    /// Cancels every task, blocks until their clean-up has run, and closes the pool. On one of the
    /// pool's own threads it does not wait.
    ///
    /// # Panics
    ///
    /// On the global pool.
    #[track_caller]
    pub fn shutdown(&self) {
        self.check_can_stop();
        self.0.pool.roster.cancel_all();
        self.0.close();
    }

    #[track_caller]
    fn check_can_join(&self) {
        self.check_can_stop();
        assert!(
            !self.0.pool.is_own_thread(),
            "a pool cannot be joined by one of its own tasks: it would wait for itself"
        );
    }

    #[track_caller]
    fn check_can_stop(&self) {
        assert!(
            !self.0.is_global,
            "the global pool cannot be stopped: the whole process shares it"
        );
    }
}

impl Owner {
    fn close(&self) {
        self.pool.stop();
        if !self.pool.is_own_thread() {
            self.pool.wait_until_closed();
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if thread::panicking() {
            self.pool.roster.cancel_all();
        }
        self.close();
    }
}

/// A pool with a worker for each core that the process may use. It panics as
/// [`new`](CpuThreadPool::new) does.
impl Default for CpuThreadPool {
    fn default() -> Self {
        Self::new(core_count())
    }
}

impl Executor for CpuThreadPool {
    fn submit(&self, runnable: Runnable) {
        self.0.pool.submit(runnable);
    }

    #[inline]
    fn executor_ref(&self) -> Option<ExecutorRef> {
        Some(self.executor())
    }
}

impl Spawn for CpuThreadPool {
    fn spawn_obj(&self, future: FutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.status()?;
        self.spawn(future);
        Ok(())
    }

    fn status(&self) -> Result<(), SpawnError> {
        if self.0.pool.sleep.is_closed() { Err(SpawnError::shutdown()) } else { Ok(()) }
    }
}

impl fmt::Debug for CpuThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CpuThreadPool")
            .field("name", &self.0.pool.config.name)
            .field("stats", &self.stats())
            .finish()
    }
}
