//! The CPU thread pool.
//!
//! Each [`worker`] owns a [`local_queue`]. When that is empty it makes a [`search`]: it takes
//! outside submissions from the [`injector`], steals from the other workers, and goes to [`sleep`]
//! if there is nothing. The order within a queue is decided by [`run_queue`], and the clock that
//! keeps it fair is [`time_slice`]. The [`registry`] starts and stops the threads, and finds a
//! spare to take over the queue of a worker that blocks. They all meet in [`shared`].

mod builder;
mod config;
#[cfg(test)]
mod fixtures;
mod handle;
mod injector;
mod lifecycle;
mod local_queue;
mod locked_queue;
mod registry;
mod run_queue;
mod search;
mod shared;
mod sleep;
mod stack;
mod stats;
mod time_slice;
mod worker;

pub use builder::PoolBuilder;
pub use handle::CpuThreadPool;
pub use injector::Priority;
pub use stats::PoolStats;
