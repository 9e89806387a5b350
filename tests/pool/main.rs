//! `CpuThreadPool` and `blocking_wait`.

#[cfg(all(target_os = "linux", not(miri)))]
mod accounts;
mod block_on;
mod blocking;
mod builder;
mod depth_first;
mod fairness;
mod fixtures;
mod forwarding;
#[cfg(all(target_os = "linux", not(miri)))]
mod idleness;
mod lifecycle;
mod panics;
mod priorities;
mod repeated_waits;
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
mod waiting;
