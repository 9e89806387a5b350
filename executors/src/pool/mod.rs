//! The CPU thread pool.
//!
//! A pool has one [`seat`] for each worker, which holds a queue. A [`worker`] runs its own queue,
//! takes outside submissions from the [`inbox`], steals from other seats in a [`search`], and goes
//! to [`sleep`] when there is nothing. The [`crew`] starts and stops the threads, and finds a spare
//! for the seat of one that blocks. They all meet in [`shared`].

mod builder;
mod config;
mod crew;
mod handle;
mod inbox;
mod lifecycle;
mod search;
mod seat;
mod shared;
mod sleep;
mod stats;
mod worker;

pub use builder::PoolBuilder;
pub use handle::CpuThreadPool;
pub use inbox::Priority;
pub use stats::PoolStats;
