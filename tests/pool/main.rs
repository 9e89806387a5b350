//! `CpuThreadPool` and `blocking_wait`.

#[cfg(all(target_os = "linux", not(miri)))]
mod accounts;
mod blocking;
mod builder;
mod fairness;
mod fixtures;
#[cfg(all(target_os = "linux", not(miri)))]
mod idleness;
mod lifecycle;
mod panics;
mod priorities;
mod resize;
mod running;
#[cfg(all(target_os = "linux", not(miri)))]
mod soak;
mod spares;
mod stats;
mod stress;
#[path = "../support/mod.rs"]
mod support;
mod thread_exit;
