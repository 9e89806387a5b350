//! A panic, a cancellation or a broken promise, as a value.

use std::any::Any;
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::{fmt, mem};

use super::{Cancelled, Failure, report};
use crate::sync::global::Mutex;

const BROKEN_PROMISE: &str = "the promise was dropped without a value";

type Payload = Box<dyn Any + Send>;

/// How a task ended: with its value, or with an [`Exception`].
pub type Try<T> = Result<T, Exception>;

/// Why a task has no value: it panicked, it was cancelled, or its promise was dropped.
///
/// [`await_try`](crate::TaskExt::await_try) gives one. Once you hold it the panic counts as
/// received, and dropping it reports nothing.
///
/// ```
/// use cotask::{Task, TaskExt, blocking_wait};
///
/// let failing: Task<u32> = Task::new(async { panic!("out of cheese") });
/// let exception = blocking_wait(failing.await_try()).unwrap_err();
/// assert!(exception.is_panic());
/// assert_eq!(exception.to_string(), "out of cheese");
/// ```
pub struct Exception {
    cause: Cause,
    /// Set while the library carries a panic: dropping it then reports it, so none is lost.
    in_transit: bool,
}

enum Cause {
    Cancelled,
    BrokenPromise,
    /// The lock is there to make a payload `Sync`.
    Panic(Box<Mutex<Payload>>),
}

/// Runs `work`, and turns its panic into an exception in transit.
#[inline]
pub(crate) fn catch<R>(work: impl FnOnce() -> R) -> Try<R> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .map_err(|payload| Exception::from_panic(payload).in_transit())
}

impl Exception {
    /// Wraps a panic's payload, as [`std::panic::catch_unwind`] gives it.
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        Self::new(Cause::Panic(Box::new(Mutex::new(payload))))
    }

    /// Whether a panic ended the task.
    pub fn is_panic(&self) -> bool {
        matches!(self.cause, Cause::Panic(_))
    }

    /// Whether the task was cancelled, or panicked because it awaited one that was.
    pub fn is_cancelled(&self) -> bool {
        self.static_message() == Some(Cancelled::MESSAGE)
    }

    /// Whether a promise was dropped unset, or the task panicked because it awaited one that was.
    pub fn is_broken_promise(&self) -> bool {
        self.static_message() == Some(BROKEN_PROMISE)
    }

    /// The payload that [`rethrow`](Self::rethrow) would unwind with: the panic's own, or a
    /// `&'static str` for a cancellation or a broken promise.
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        match self.received().take_cause() {
            Cause::Cancelled => Box::new(Cancelled::MESSAGE),
            Cause::BrokenPromise => Box::new(BROKEN_PROMISE),
            Cause::Panic(payload) => mem::replace(&mut *payload.lock(), Box::new(())),
        }
    }

    /// Resumes the panic, or panics with a message that names the cause.
    #[cold]
    #[track_caller]
    pub fn rethrow(self) -> ! {
        match self.cause {
            Cause::Cancelled => panic::panic_any(Cancelled::MESSAGE),
            Cause::BrokenPromise => panic::panic_any(BROKEN_PROMISE),
            Cause::Panic(_) => panic::resume_unwind(self.into_panic()),
        }
    }

    fn new(cause: Cause) -> Self {
        Self { cause, in_transit: false }
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(Cause::Cancelled)
    }

    pub(crate) fn broken_promise() -> Self {
        Self::new(Cause::BrokenPromise)
    }

    /// Whether the task itself was cancelled, with no panic.
    pub(crate) fn is_plain_cancellation(&self) -> bool {
        matches!(self.cause, Cause::Cancelled)
    }

    pub(crate) fn in_transit(mut self) -> Self {
        self.in_transit = self.is_panic();
        self
    }

    pub(crate) fn received(mut self) -> Self {
        self.in_transit = false;
        self
    }

    /// The same cause for a second receiver. A payload has one owner, so this has its message.
    pub(crate) fn echo(&self) -> Self {
        match (&self.cause, self.static_message()) {
            (Cause::Cancelled, _) => Self::cancelled(),
            (Cause::BrokenPromise, _) => Self::broken_promise(),
            (Cause::Panic(_), Some(message)) => Self::from_panic(Box::new(message)),
            (Cause::Panic(_), None) => Self::from_panic(Box::new(self.message())),
        }
    }

    fn take_cause(&mut self) -> Cause {
        mem::replace(&mut self.cause, Cause::Cancelled)
    }

    fn static_message(&self) -> Option<&'static str> {
        match &self.cause {
            Cause::Cancelled => Some(Cancelled::MESSAGE),
            Cause::BrokenPromise => Some(BROKEN_PROMISE),
            Cause::Panic(payload) => payload.lock().downcast_ref().copied(),
        }
    }

    fn message(&self) -> String {
        if let Cause::Panic(payload) = &self.cause
            && let Some(message) = payload.lock().downcast_ref::<String>()
        {
            return message.clone();
        }
        let message = self.static_message();
        message.unwrap_or("a panic whose payload is not a string").to_owned()
    }
}

impl Drop for Exception {
    #[inline]
    fn drop(&mut self) {
        if self.in_transit {
            report(Failure::UnreceivedPanic(Self::new(self.take_cause())));
        }
    }
}

impl From<Cancelled> for Exception {
    fn from(_: Cancelled) -> Self {
        Self::cancelled()
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message())
    }
}

impl fmt::Debug for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::Cancelled => f.write_str("Cancelled"),
            Cause::BrokenPromise => f.write_str("BrokenPromise"),
            Cause::Panic(_) => f.debug_tuple("Panic").field(&self.message()).finish(),
        }
    }
}

impl Error for Exception {}
