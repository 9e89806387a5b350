//! Configuring a pool.

use std::{fmt, io};

use super::CpuThreadPool;
use super::config::{Config, core_count};

/// Configures a [`CpuThreadPool`].
///
/// ```
/// use cotask::{CpuThreadPool, blocking_wait};
///
/// let pool = CpuThreadPool::builder().threads(1).thread_name("codec").build()?;
/// let name = pool.run(|| std::thread::current().name().map(str::to_owned));
/// assert_eq!(blocking_wait(name).as_deref(), Some("codec-0"));
/// # std::io::Result::Ok(())
/// ```
#[must_use = "a builder does nothing until `build` is called"]
pub struct PoolBuilder {
    threads: Option<usize>,
    config: Config,
}

impl PoolBuilder {
    pub(super) fn new() -> Self {
        Self { threads: None, config: Config::default() }
    }

    /// The number of workers. The default is the number of cores that the process may use, given
    /// its affinity and CPU quota.
    pub fn threads(mut self, count: usize) -> Self {
        self.threads = Some(count);
        self
    }

    /// Names the threads `prefix-0`, `prefix-1` and so on. The default is `cotask-cpu`.
    pub fn thread_name(mut self, prefix: impl Into<String>) -> Self {
        self.config.name = prefix.into();
        self
    }

    /// The size of each thread's stack. The depth of tasks does not depend on it.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.config.stack_size = Some(bytes);
        self
    }

    /// Runs `hook` on each thread before its first task. Its panic goes to the failure hook.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.config.on_start = Some(Box::new(hook));
        self
    }

    /// Runs `hook` on each thread after its last task. Its panic goes to the failure hook.
    pub fn on_thread_stop(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.config.on_stop = Some(Box::new(hook));
        self
    }

    /// Lets the pool's tasks use `runtime`: its timers, its sockets and `tokio::spawn`.
    #[cfg(feature = "tokio")]
    pub fn tokio_handle(mut self, runtime: tokio::runtime::Handle) -> Self {
        self.config.tokio = Some(runtime);
        self
    }

    /// Starts the threads.
    ///
    /// # Errors
    ///
    /// `InvalidInput` for 0 threads or a name with a NUL in it, or the system's error if a thread
    /// cannot be started. No thread is left running then.
    pub fn build(self) -> io::Result<CpuThreadPool> {
        if self.config.name.contains('\0') {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a thread's name cannot contain NUL",
            ));
        }
        CpuThreadPool::start(self.config, self.threads.unwrap_or_else(core_count))
    }
}

impl fmt::Debug for PoolBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolBuilder")
            .field("threads", &self.threads)
            .field("thread_name", &self.config.name)
            .finish_non_exhaustive()
    }
}
