//! The rule that the first failure among siblings wins.

use super::{Try, contain};

/// The first reason that a group of siblings had to stop: a panic, or an `E`.
pub(crate) struct FirstFailure<E> {
    has_failed: bool,
    reason: Option<Try<E>>,
}

/// A reason that came too late. Dropping it sends a panic to the failure hook, so it must be
/// dropped outside any lock.
#[must_use]
pub(crate) struct LateFailure<E>(Option<Try<E>>);

impl<E> FirstFailure<E> {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self { has_failed: false, reason: None }
    }

    #[inline]
    pub(crate) fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Keeps `reason` if it is the first. The caller must then stop the siblings.
    pub(crate) fn offer(&mut self, reason: Try<E>) -> Result<(), LateFailure<E>> {
        if self.has_failed {
            return Err(LateFailure(Some(reason)));
        }
        *self = Self { has_failed: true, reason: Some(reason) };
        Ok(())
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<Try<E>> {
        self.reason.take()
    }
}

impl<E> Drop for LateFailure<E> {
    fn drop(&mut self) {
        contain(|| self.0 = None);
    }
}
