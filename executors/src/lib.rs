//! The executors of [cotask](https://docs.rs/cotask).
#![forbid(unsafe_code)]

mod pool;

pub use pool::{CpuThreadPool, PoolBuilder, PoolStats, Priority};
