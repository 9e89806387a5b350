//! A result that plain code supplies.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::{PollTry, SemiFuture, TryHandle, value_or_rethrow};
use crate::failure::{Exception, Try, catch};
use crate::runtime::cell::{self, Resolver};

/// Makes a [`Promise`], and the handle that receives what it is given.
///
/// ```
/// use cotask::{blocking_wait, promise};
///
/// let (promise, answer) = promise();
/// std::thread::spawn(move || promise.set_value(42));
/// assert_eq!(blocking_wait(answer), 42);
/// ```
#[inline]
#[must_use = "dropping the handle cancels the promise"]
pub fn promise<T: Send + 'static>() -> (Promise<T>, SemiFuture<T>) {
    let (resolver, handle) = cell::unresolved();
    (Promise(resolver), SemiFuture(handle))
}

/// The sending half of a [`promise`]. Any thread may set it, and the first to do so wins.
///
/// Dropping it unset gives the waiter a [broken promise](Exception::is_broken_promise).
pub struct Promise<T>(Resolver<T>);

impl<T> Promise<T> {
    /// Gives the waiter `value`, or gives it back if the promise is set or cancelled.
    #[inline]
    pub fn set_value(&self, value: T) -> Result<(), T> {
        match self.0.resolve(Ok(value)) {
            Err(Ok(refused)) => Err(refused),
            _ => Ok(()),
        }
    }

    /// Gives the waiter `exception`, or gives it back if the promise is set or cancelled.
    pub fn set_exception(&self, exception: Exception) -> Result<(), Exception> {
        match self.0.resolve(Err(exception.in_transit())) {
            Err(Err(refused)) => Err(refused.received()),
            _ => Ok(()),
        }
    }

    /// Has `callback` called if the waiter is cancelled or dropped before the promise is set.
    ///
    /// It runs on the thread that does that, or at once if it has happened. Its panic goes to the
    /// [failure hook](crate::set_failure_hook).
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.on_cancel(callback);
    }

    /// Whether the waiter was cancelled or dropped before the promise was set.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

impl<T> Drop for Promise<T> {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_pending() {
            drop(self.0.resolve(Err(Exception::broken_promise())));
        }
    }
}

/// Turns a callback API into a future that can be cancelled.
///
/// `register` runs at the first poll, in place, and passes the promise to whatever will set it.
/// Dropping or cancelling the future after that runs the promise's
/// [`on_cancel`](Promise::on_cancel) callbacks. It panics as a [`SemiFuture`] does.
///
/// ```
/// use cotask::{blocking_wait, suspend};
///
/// fn look_up(callback: impl FnOnce(u16) + Send + 'static) {
///     std::thread::spawn(|| callback(8080));
/// }
///
/// let port = suspend(|promise| {
///     promise.on_cancel(|| println!("never mind"));
///     look_up(move |port| _ = promise.set_value(port));
/// });
/// assert_eq!(blocking_wait(port), 8080);
/// ```
pub fn suspend<T: Send + 'static, R: FnOnce(Promise<T>)>(register: R) -> Suspend<T, R> {
    let (promise, result) = promise();
    Suspend {
        result,
        unregistered: Some((register, promise)),
        call: |register, promise| register(promise),
    }
}

/// The future of [`suspend`]. Dropping it cancels the promise.
#[must_use = "futures do nothing unless awaited"]
pub struct Suspend<T, R> {
    result: SemiFuture<T>,
    unregistered: Option<(R, Promise<T>)>,
    /// With a bound on `R` instead, rustc could not prove that a task is `Send` if it awaits a
    /// `timeout` around this.
    call: fn(R, Promise<T>),
}

impl<T, R> Suspend<T, R> {
    /// Gives the value or the [`Exception`], without unwinding.
    pub fn await_try(self) -> TryHandle<Self> {
        TryHandle(self)
    }
}

/// The closure is never pinned.
impl<T, R> Unpin for Suspend<T, R> {}

impl<T, R> PollTry for Suspend<T, R> {
    type Value = T;

    fn poll_try(&mut self, cx: &mut Context<'_>) -> Poll<Try<T>> {
        if let Some((register, promise)) = self.unregistered.take() {
            catch(|| (self.call)(register, promise))?;
        }
        self.result.poll_try(cx)
    }
}

impl<T, R> Future for Suspend<T, R> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.poll_try(cx).map(value_or_rethrow)
    }
}

opaque_debug! {
    Promise[T];
    Suspend[T, R];
}
