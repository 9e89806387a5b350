//! Std's primitives, where they need more than a re-export.

/// `std::cell::UnsafeCell` with the interface of loom's.
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    /// Lends a pointer for exclusive use.
    #[inline]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}

/// A thread-local whose access is always inlined. Std's `with` is not, and the call would cost as
/// much as an await.
#[derive(Debug)]
pub struct PerThread<T: 'static>(pub std::thread::LocalKey<T>);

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
#[doc(hidden)]
#[macro_export]
macro_rules! __per_thread {
    ($($(#[$meta:meta])* static $name:ident: $type:ty = $init:expr;)+) => {$(
        $(#[$meta])*
        const $name: $crate::__internal::sync::PerThread<$type> = {
            ::std::thread_local! { static KEY: $type = const { $init }; }
            $crate::__internal::sync::PerThread(KEY)
        };
    )+};
}
