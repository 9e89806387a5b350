//! The one source of atomics, locks, threads and thread-locals.
//!
//! Under `--cfg cotask_loom` they are loom's, so the models run the shipped code. `Arc` stays
//! std's either way, because loom's has no `Weak` and no `Wake`.

mod lock;
#[cfg(cotask_loom)]
mod modelled;
#[cfg(not(cotask_loom))]
mod native;
mod scoped;
mod shard;
mod spin;

pub use lock::{Condvar, Mutex, MutexGuard};
pub(crate) use scoped::{Replaced, abort_as_not_nested, with_replaced};
pub(crate) use shard::{SHARDS, own_shard};
pub use spin::Spinner;

pub use crate::__per_thread as per_thread;

#[cfg(cotask_loom)]
pub(crate) use modelled::{OnceLock, UnsafeCell};
#[cfg(cotask_loom)]
pub use {
    loom::{sync::atomic, thread_local as loom_thread_local},
    modelled::{PerThread, Slot, thread},
};
#[cfg(not(cotask_loom))]
pub use {
    native::PerThread,
    std::{sync::atomic, thread},
};
#[cfg(not(cotask_loom))]
pub(crate) use {native::UnsafeCell, std::sync::OnceLock};

/// Whether loom is driving. A model has no clock, so nothing in it spins or times out.
pub const MODELLING: bool = cfg!(cotask_loom);

/// Whether `Instant::now` may be called, and a timer set. On WebAssembly both would panic.
pub(crate) const HAS_CLOCK: bool = !(MODELLING || cfg!(target_family = "wasm"));

/// Primitives for statics, which outlive every loom model and so are never loom's.
pub mod global {
    pub(crate) use super::lock::GlobalMutex as Mutex;
    pub use std::sync::LazyLock;
    pub(crate) use std::sync::{Condvar, atomic, mpsc};
    pub use std::thread;
}
