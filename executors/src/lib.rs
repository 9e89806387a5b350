//! The executors of `cotask`: [`CpuThreadPool`], [`SerialExecutor`], [`ManualExecutor`] for tests
//! and, with the `tokio` feature, `TokioExecutor`. Programs use them through `cotask`.
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

mod handle;
mod holder;
mod manual;
mod pool;
mod serial;
#[cfg(feature = "tokio")]
mod tokio_executor;

pub use manual::{Deadlock, ManualExecutor};
pub use pool::{CpuThreadPool, PoolBuilder, PoolStats, Priority};
pub use serial::SerialExecutor;
#[cfg(feature = "tokio")]
pub use tokio_executor::TokioExecutor;
