//! The methods that any future gains.

use crate::combinators::cancel::{
    self, CancelOn, CancellationToken, DetachOnCancel, Guarded, WithCancellation,
};
use crate::context::{TaskContext, WithContext, WithValue};
use crate::handles::AwaitTry;
use crate::trampoline::WithStackLimit;

/// Error handling, cancellation and contexts for anything that can be awaited.
///
/// Each method gives a lazy future that runs `self` in place. All but
/// [`await_try`](Self::await_try) rethrow its panic.
pub trait TaskExt: IntoFuture + Sized {
    /// Gives a panic as an [`Exception`](crate::Exception) instead of rethrowing it.
    ///
    /// ```
    /// use cotask::{TaskExt, blocking_wait};
    ///
    /// let divide = |by: u32| async move { 12 / by };
    /// assert_eq!(blocking_wait(divide(4).await_try()).unwrap(), 3);
    /// assert!(blocking_wait(divide(0).await_try()).unwrap_err().is_panic());
    /// ```
    #[inline]
    fn await_try(self) -> AwaitTry<Self::IntoFuture> {
        AwaitTry::new(self.into_future())
    }

    /// Cancels this when `token` fires, or when the awaiting task is cancelled.
    ///
    /// Cancellation never unwinds. It acts when the future is suspended: the children, shields and
    /// clean-up that it awaits end first, and then it is dropped. If the token has fired already,
    /// the future never runs. A value or a panic that it does produce beats the cancellation.
    ///
    /// A future that awaits this same token's [`cancelled`](CancellationToken::cancelled) is dropped
    /// at that await, and does not go on. To react to the token, use [`finally`](Self::finally).
    #[inline]
    fn with_cancellation(self, token: CancellationToken) -> WithCancellation<Self::IntoFuture> {
        WithCancellation::new(self.into_future(), token)
    }

    /// Cancels this when `signal` ends, as [`with_cancellation`](Self::with_cancellation) does. The
    /// signal is polled first.
    ///
    /// Both are polled in place, so [`is_cancelled`](crate::is_cancelled) stays false in a loop
    /// that never suspends. Schedule such a loop on an executor, or use a token or a timeout.
    ///
    /// ```
    /// use cotask::{Cancelled, TaskExt, blocking_wait, yield_now};
    ///
    /// let server = std::future::pending::<()>();
    /// assert_eq!(blocking_wait(server.cancel_on(yield_now())), Err(Cancelled));
    /// ```
    fn cancel_on<S: IntoFuture>(self, signal: S) -> CancelOn<Self::IntoFuture, S::IntoFuture> {
        CancelOn::new(self.into_future(), signal.into_future())
    }

    /// Keeps cancellation away from this, once it has been polled. A cancelled caller waits for it,
    /// receives its value, and ends at its own next suspension. In a task that is cancelled already
    /// it never starts. See [`Guarded`] for a drop.
    fn shield(self) -> Guarded<Self::Output>
    where
        Self::IntoFuture: Send + 'static,
        Self::Output: Send + 'static,
    {
        cancel::shield(self.into_future())
    }

    /// Runs `clean_up`, shielded, after this has returned, panicked, been cancelled or been
    /// dropped. It is armed by the first poll. If the task is cancelled by then, only the clean-up
    /// runs. See [`Guarded`] for where it runs.
    ///
    /// ```
    /// use std::time::Duration;
    /// use cotask::{TaskExt, blocking_wait, timeout};
    ///
    /// let (sender, closed) = std::sync::mpsc::channel();
    /// let session = std::future::pending::<()>().finally(async move { sender.send("bye").unwrap() });
    /// assert!(blocking_wait(timeout(Duration::ZERO, session)).is_err());
    /// assert_eq!(closed.try_recv(), Ok("bye"));
    /// ```
    ///
    /// # Panics
    ///
    /// It rethrows this future's panic, or else the clean-up's.
    fn finally<C>(self, clean_up: C) -> Guarded<Self::Output>
    where
        Self::IntoFuture: Send + 'static,
        Self::Output: Send + 'static,
        C: IntoFuture<Output = (), IntoFuture: Send + 'static>,
    {
        cancel::finally(self.into_future(), clean_up.into_future())
    }

    /// Lets a cancelled caller go at once. This then runs on to its end as a detached task, on the
    /// caller's executor, and its value is dropped. A drop after the first poll does the same. Under
    /// `blocking_wait`, or with no executor, it goes to the current tokio runtime (with the `tokio`
    /// feature), or else to a fallback thread.
    fn detach_on_cancel(self) -> DetachOnCancel<Self::Output>
    where
        Self::IntoFuture: Send + 'static,
        Self::Output: Send + 'static,
    {
        DetachOnCancel::new(self.into_future())
    }

    /// Runs this with the awaiting task's context [`plus`](TaskContext::plus) `context`.
    #[inline]
    fn with_context(self, context: TaskContext) -> WithContext<Self::IntoFuture> {
        WithContext::new(self.into_future(), context)
    }

    /// Runs this with `value` added to the awaiting task's [context](TaskContext).
    fn with_value<V: Send + Sync + 'static>(self, value: V) -> WithValue<Self::IntoFuture, V> {
        WithValue::new(self.into_future(), value)
    }

    /// Limits the recursion of tasks beneath this to `bytes` of frames and native stack, in place
    /// of the default of 2 GiB. Children inherit the limit, on any executor, and a recursion through
    /// hops or scopes counts as one.
    ///
    /// ```
    /// use cotask::{TaskExt, blocking_wait, task};
    ///
    /// #[task]
    /// async fn runaway(n: u64) -> u64 {
    ///     1 + runaway(n + 1).await
    /// }
    ///
    /// let failure = blocking_wait(runaway(0).with_stack_limit(1 << 20).await_try()).unwrap_err();
    /// assert!(failure.is_stack_overflow());
    /// assert!(failure.to_string().contains("runaway"));
    /// ```
    ///
    /// # Panics
    ///
    /// Past the limit, with a message that names the function and the limit. It is checked every
    /// few hundred levels at most, so a recursion may go that much further.
    fn with_stack_limit(self, bytes: usize) -> WithStackLimit<Self::IntoFuture> {
        WithStackLimit::new(self.into_future(), bytes)
    }
}

impl<F: IntoFuture> TaskExt for F {}
