//! Loom's primitives, where they need more than a re-export.

use std::mem;

use loom::alloc::Track;
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::{Acquire, Release};
use loom::thread::{AccessError, LocalKey};

/// Loom's cell, which also fails a model if it leaks, or is dropped in a race with its last use.
pub(crate) struct UnsafeCell<T>(Track<loom::cell::UnsafeCell<T>>);

impl<T> UnsafeCell<T> {
    #[track_caller]
    pub(crate) fn new(value: T) -> Self {
        Self(Track::new(loom::cell::UnsafeCell::new(value)))
    }

    /// Lends a pointer for exclusive use.
    #[track_caller]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        self.0.get_ref().with_mut(access)
    }
}

impl<T> Drop for UnsafeCell<T> {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.with_mut(|_| ());
        }
    }
}

/// Std's, with an atomic that shows loom how the value is published.
pub(crate) struct OnceLock<T> {
    value: std::sync::OnceLock<T>,
    is_published: AtomicBool,
}

impl<T> OnceLock<T> {
    pub(crate) fn new() -> Self {
        Self { value: std::sync::OnceLock::new(), is_published: AtomicBool::new(false) }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        // A plain load could be stale, although the value has been seen.
        self.value.get().inspect(|_| _ = self.is_published.fetch_or(true, Acquire))
    }

    pub(crate) fn set(&self, value: T) -> Result<(), T> {
        self.is_published.swap(true, Release);
        self.value.set(value)
    }

    /// Two threads may both call `make`, since neither can block the other.
    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        if self.value.get().is_none() {
            _ = self.set(make());
        }
        self.get().expect("some thread has set it")
    }

    pub(crate) fn get_mut(&mut self) -> Option<&mut T> {
        self.value.get_mut()
    }

    pub(crate) fn take(&mut self) -> Option<T> {
        self.value.take()
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Loom's thread-local.
#[derive(Debug)]
pub struct PerThread<T: 'static>(pub &'static LocalKey<Slot<T>>);

impl<T> PerThread<T> {
    /// Lends the value.
    pub fn with<R>(&self, borrower: impl FnOnce(&T) -> R) -> R {
        self.try_with(borrower).expect("the thread has destroyed its locals")
    }

    /// Lends the value, unless the thread has destroyed it.
    pub fn try_with<R>(&self, borrower: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        self.0.try_with(|slot| borrower(slot.0.as_ref().expect("held until the drop")))
    }
}

/// A thread-local's value, which leaks if the model fails. Loom then drops it outside the model,
/// where a destructor that used an atomic would abort the process and hide the failure.
#[derive(Debug)]
pub struct Slot<T>(pub Option<T>);

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        if thread::panicking() {
            mem::forget(self.0.take());
        }
    }
}

/// Declares thread-locals of a model's threads.
#[doc(hidden)]
#[macro_export]
macro_rules! __per_thread {
    ($($(#[$meta:meta])* static $name:ident: $type:ty = $init:expr;)+) => {$(
        $(#[$meta])*
        static $name: $crate::__internal::sync::PerThread<$type> = {
            use $crate::__internal::sync::{PerThread, Slot, loom_thread_local};
            loom_thread_local! { static KEY: Slot<$type> = Slot(Some($init)); }
            PerThread(&KEY)
        };
    )+};
}

/// Loom's threads, with the 2 MiB stacks of std's in place of its own 32 KiB.
pub mod thread {
    pub use loom::thread::{JoinHandle, current, panicking, yield_now};

    /// Loom counts a stack in words.
    const STACK_WORDS: usize = (2 << 20) / size_of::<usize>();

    /// Stands for `std::thread::Builder`.
    #[derive(Debug)]
    pub enum Builder {}

    impl Builder {
        /// Loom's builder, with the stack set.
        #[expect(clippy::new_ret_no_self, reason = "every other method is loom's")]
        pub fn new() -> loom::thread::Builder {
            loom::thread::Builder::new().stack_size(STACK_WORDS)
        }
    }

    /// Runs `work` on a new thread of the model.
    #[track_caller]
    pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        Builder::new().spawn(work).expect("loom reports no errors here")
    }
}
