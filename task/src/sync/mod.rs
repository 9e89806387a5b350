//! The one source of atomics, locks, threads and thread-locals.
//!
//! Under `--cfg cotask_loom` they are loom's, so the models run the shipped code. `Arc` stays
//! std's either way, because loom's has no `Weak` and no `Wake`.

mod lock;
#[cfg(cotask_loom)]
mod modelled;
mod shard;
mod spin;

pub use lock::{Condvar, Mutex, MutexGuard};
pub(crate) use shard::{SHARDS, own_shard};
pub use spin::Spinner;

#[cfg(not(cotask_loom))]
pub use std::{sync::atomic, thread};
#[cfg(cotask_loom)]
pub use {
    loom::{sync::atomic, thread_local as loom_thread_local},
    modelled::{PerThread, Slot, UnsafeCell, thread},
};

/// Whether loom is driving. A model has no clock, so nothing in it spins or times out.
pub const MODELLING: bool = cfg!(cotask_loom);

/// Primitives for statics, which outlive every loom model and so are never loom's.
pub mod global {
    pub use super::lock::GlobalMutex as Mutex;
    pub use std::sync::{Condvar, LazyLock, atomic, mpsc};
    pub use std::thread;
}

/// `std::cell::UnsafeCell` with the interface of loom's.
#[cfg(not(cotask_loom))]
#[derive(Debug)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

#[cfg(not(cotask_loom))]
impl<T> UnsafeCell<T> {
    /// Wraps `value`.
    #[inline]
    pub fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    /// Lends a pointer for exclusive use.
    #[inline]
    pub fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}

/// A thread-local whose access is always inlined. Std's `with` is not, and the call would cost as
/// much as an await.
#[cfg(not(cotask_loom))]
#[derive(Debug)]
pub struct PerThread<T: 'static>(pub std::thread::LocalKey<T>);

#[cfg(not(cotask_loom))]
impl<T> PerThread<T> {
    /// Lends a value that has no destructor, and so is always there.
    #[inline(always)]
    pub fn with<R>(&'static self, borrower: impl FnOnce(&T) -> R) -> R {
        const { assert!(!std::mem::needs_drop::<T>()) };
        self.try_with(borrower).unwrap_or_else(|_| unreachable!())
    }

    /// Lends the value, unless the thread has destroyed it.
    #[inline(always)]
    pub fn try_with<R>(
        &'static self,
        borrower: impl FnOnce(&T) -> R,
    ) -> Result<R, std::thread::AccessError> {
        self.0.try_with(borrower)
    }
}

/// Declares thread-locals with constant initialisers.
#[cfg(not(cotask_loom))]
#[doc(hidden)]
#[macro_export]
macro_rules! per_thread {
    ($($(#[$meta:meta])* static $name:ident: $type:ty = $init:expr;)+) => {$(
        $(#[$meta])*
        const $name: $crate::__private::sync::PerThread<$type> = {
            ::std::thread_local! { static KEY: $type = const { $init }; }
            $crate::__private::sync::PerThread(KEY)
        };
    )+};
}

/// Declares thread-locals of a model's threads.
#[cfg(cotask_loom)]
#[doc(hidden)]
#[macro_export]
macro_rules! per_thread {
    ($($(#[$meta:meta])* static $name:ident: $type:ty = $init:expr;)+) => {$(
        $(#[$meta])*
        static $name: $crate::__private::sync::PerThread<$type> = {
            use $crate::__private::sync::{PerThread, Slot, loom_thread_local};
            loom_thread_local! { static KEY: Slot<$type> = Slot(Some($init)); }
            PerThread(&KEY)
        };
    )+};
}

pub use per_thread;
