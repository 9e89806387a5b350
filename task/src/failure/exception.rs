//! A panic, a cancellation or a broken promise, as a value.

use std::any::Any;
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::{fmt, io, mem, ptr};

use super::{Cancelled, Failure, report};
use crate::sync::global::Mutex;

/// Copies `$text` into a static, which the linker will not merge with an equal literal: the bytes
/// that follow the text differ.
macro_rules! at_own_address {
    ($text:expr) => {{
        static BYTES: [u8; $text.len() + 1] = {
            let mut bytes = [u8::MAX; $text.len() + 1];
            bytes.split_at_mut($text.len()).0.copy_from_slice($text.as_bytes());
            bytes
        };
        match str::from_utf8(BYTES.split_at($text.len()).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }};
}

// The payloads of our own panics. They are `&'static str`s, so that any panic hook can print them,
// and are told from a user's panic with the same words by their address.
static CANCELLED: &str = at_own_address!(Cancelled::MESSAGE);
static BROKEN_PROMISE: &str = at_own_address!("the promise was dropped without a value");

type Payload = Box<dyn Any + Send>;

/// How a task ended: with its value, or with an [`Exception`].
pub type Try<T> = Result<T, Exception>;

/// Why a task has no value: it panicked, it was cancelled, or its promise was dropped.
///
/// [`await_try`](crate::TaskExt::await_try) gives one. Once you hold it the panic counts as
/// received, and dropping it reports nothing. It converts to an [`io::Error`] of kind `Other`.
///
/// ```
/// use cotask::{Task, TaskExt, blocking_wait};
///
/// let failing: Task<u32> = Task::new(async { panic!("out of cheese") });
/// let exception = blocking_wait(failing.await_try()).unwrap_err();
/// assert!(exception.is_panic());
/// assert_eq!(exception.to_string(), "out of cheese");
/// ```
pub struct Exception(Option<Box<Cause>>);

/// Any cause but a cancellation, which is `None`. That keeps an exception to one word, so that a
/// [`Try`] travels in registers, and lets a cancellation do without the allocator.
enum Cause {
    BrokenPromise,
    Panic {
        /// The lock is there to make a payload `Sync`.
        payload: Mutex<Payload>,
        /// Set while the library carries the panic: dropping it then reports it, so none is lost.
        in_transit: bool,
    },
}

/// Runs `work`, and turns its panic into an exception in transit.
#[inline(always)]
pub(crate) fn catch<R>(work: impl FnOnce() -> R) -> Try<R> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .map_err(|payload| Exception::from_panic(payload).in_transit())
}

impl Exception {
    /// Wraps a panic's payload, as [`std::panic::catch_unwind`] gives it.
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        Self(Some(Box::new(Cause::Panic { payload: Mutex::new(payload), in_transit: false })))
    }

    /// Whether a panic ended the task.
    pub fn is_panic(&self) -> bool {
        self.payload().is_some()
    }

    /// Whether the task was cancelled, or panicked because it awaited one that was.
    pub fn is_cancelled(&self) -> bool {
        self.static_message().is_some_and(|message| ptr::eq(message, CANCELLED))
    }

    /// Whether a promise was dropped unset, or the task panicked because it awaited one that was.
    pub fn is_broken_promise(&self) -> bool {
        self.static_message().is_some_and(|message| ptr::eq(message, BROKEN_PROMISE))
    }

    /// Whether a recursion passed its [stack limit](crate::TaskExt::with_stack_limit). That is a
    /// panic too.
    pub fn is_stack_overflow(&self) -> bool {
        self.static_message().is_some_and(super::overflow::is_stack_overflow)
    }

    /// The payload that [`rethrow`](Self::rethrow) would unwind with: the panic's own, or a
    /// `&'static str` for a cancellation or a broken promise.
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        let received = self.received();
        match received.payload() {
            Some(payload) => mem::replace(&mut *payload.lock(), Box::new(())),
            None => Box::new(received.message_without_panic()),
        }
    }

    /// Resumes the panic, or panics with a message that names the cause.
    #[cold]
    #[track_caller]
    pub fn rethrow(self) -> ! {
        if self.is_panic() {
            panic::resume_unwind(self.into_panic());
        }
        panic::panic_any(self.message_without_panic())
    }

    #[inline]
    pub(crate) fn cancelled() -> Self {
        Self(None)
    }

    pub(crate) fn broken_promise() -> Self {
        Self(Some(Box::new(Cause::BrokenPromise)))
    }

    /// Whether the task itself was cancelled, with no panic.
    #[inline]
    pub(crate) fn is_plain_cancellation(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn in_transit(self) -> Self {
        self.marked(true)
    }

    #[cold]
    pub(crate) fn received(self) -> Self {
        self.marked(false)
    }

    /// The same cause for a second receiver. A payload has one owner, so this has its message.
    pub(crate) fn duplicate(&self) -> Self {
        match (self.0.as_deref(), self.static_message()) {
            (None, _) => Self::cancelled(),
            (Some(Cause::BrokenPromise), _) => Self::broken_promise(),
            (Some(Cause::Panic { .. }), Some(message)) => Self::from_panic(Box::new(message)),
            (Some(Cause::Panic { .. }), None) => Self::from_panic(Box::new(self.message())),
        }
    }

    fn marked(mut self, is_in_transit: bool) -> Self {
        if let Some(Cause::Panic { in_transit, .. }) = self.0.as_deref_mut() {
            *in_transit = is_in_transit;
        }
        self
    }

    fn payload(&self) -> Option<&Mutex<Payload>> {
        match self.0.as_deref()? {
            Cause::BrokenPromise => None,
            Cause::Panic { payload, .. } => Some(payload),
        }
    }

    fn message_without_panic(&self) -> &'static str {
        if self.is_plain_cancellation() { CANCELLED } else { BROKEN_PROMISE }
    }

    fn static_message(&self) -> Option<&'static str> {
        match self.payload() {
            Some(payload) => payload.lock().downcast_ref().copied(),
            None => Some(self.message_without_panic()),
        }
    }

    fn message(&self) -> String {
        let formatted = self.payload().and_then(|payload| payload.lock().downcast_ref().cloned());
        formatted.unwrap_or_else(|| {
            self.static_message().unwrap_or("a panic whose payload is not a string").to_owned()
        })
    }
}

impl Drop for Exception {
    #[cold]
    fn drop(&mut self) {
        if let Some(Cause::Panic { in_transit: true, .. }) = self.0.as_deref() {
            report(Failure::UnreceivedPanic(Self(self.0.take()).received()));
        }
    }
}

impl From<Cancelled> for Exception {
    fn from(_: Cancelled) -> Self {
        Self::cancelled()
    }
}

impl From<Exception> for io::Error {
    fn from(exception: Exception) -> Self {
        Self::other(exception)
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message())
    }
}

impl fmt::Debug for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_deref() {
            None => f.write_str("Cancelled"),
            Some(Cause::BrokenPromise) => f.write_str("BrokenPromise"),
            Some(Cause::Panic { .. }) => f.debug_tuple("Panic").field(&self.message()).finish(),
        }
    }
}

impl Error for Exception {}
