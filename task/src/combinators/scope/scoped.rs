//! Scopes that last as long as an await.

use std::convert::{Infallible, identity};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::run::{Kind, Run};
use super::{Scope, TryScope};

/// Runs `body` in place, and returns its value when it and all its children have ended.
///
/// The body may borrow; the children may not. Cancelling the caller cancels the body and the
/// children, which then end each on its own.
///
/// ```
/// use cotask::{CpuThreadPool, blocking_wait, scope};
///
/// let pool = CpuThreadPool::new(2);
/// let sum = scope(|s| async move {
///     let left = s.spawn(async { (1..=50).sum::<u32>() });
///     let right = s.spawn(async { (51..=100).sum::<u32>() });
///     left.await + right.await
/// });
/// assert_eq!(blocking_wait(pool.spawn(sum)), 5050);
/// ```
///
/// # Panics
///
/// The first panic, in the body or in a child, cancels the rest and is rethrown when they have
/// ended. Later ones go to the [failure hook](crate::set_failure_hook).
///
/// # Dropping
///
/// Dropping the future cancels the children, and the nearest enclosing job does not end before
/// them.
pub fn scope<B: FnOnce(Scope) -> F, F: IntoFuture>(body: B) -> Scoped<B, F::IntoFuture> {
    infallible_scope(body, false)
}

/// A [`scope`] in which a child's panic affects only that child. It goes to the child's handle, or
/// to the [failure hook](crate::set_failure_hook). A panic in the body still cancels every child.
pub fn supervisor_scope<B: FnOnce(Scope) -> F, F: IntoFuture>(body: B) -> Scoped<B, F::IntoFuture> {
    infallible_scope(body, true)
}

fn infallible_scope<B: FnOnce(Scope) -> F, F: IntoFuture>(
    body: B,
    is_supervisor: bool,
) -> Scoped<B, F::IntoFuture> {
    let open = |body: B, group| body(Scope(group)).into_future();
    Scoped { run: Run::new(body, Kind { open, split: Ok, is_supervisor }) }
}

/// A [`scope`] in which an `Err`, from the body or a child, also cancels the rest. It gives the
/// first.
///
/// It panics, and is dropped, as a [`scope`] is.
///
/// If `?` follows the await, the compiler cannot infer the error type. Name it in the closure:
/// `|s: TryScope<io::Error>|`.
///
/// ```
/// use cotask::{blocking_wait, try_scope};
///
/// let checked = try_scope(|s| async move {
///     s.launch(std::future::pending::<Result<(), &str>>());
///     s.launch(async { Err::<(), _>("bad input") });
///     Ok(())
/// });
/// assert_eq!(blocking_wait(checked), Err("bad input"));
/// ```
pub fn try_scope<B, F, T, E>(body: B) -> TryScoped<B, F::IntoFuture, T, E>
where
    B: FnOnce(TryScope<E>) -> F,
    F: IntoFuture<Output = Result<T, E>>,
{
    let open = |body: B, group| body(TryScope(group)).into_future();
    TryScoped { run: Run::new(body, Kind { open, split: identity, is_supervisor: false }) }
}

pin_project! {
    /// The future of [`scope`] and [`supervisor_scope`]. Dropping it cancels the children.
    #[must_use = "futures do nothing unless awaited"]
    pub struct Scoped<B, F: Future> {
        #[pin]
        run: Run<B, F, F::Output, Infallible>,
    }
}

pin_project! {
    /// The future of [`try_scope`]. Dropping it cancels the children.
    #[must_use = "futures do nothing unless awaited"]
    pub struct TryScoped<B, F: Future, T, E> {
        #[pin]
        run: Run<B, F, T, E>,
    }
}

impl<B, F: Future> Future for Scoped<B, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().run.poll(cx).map(|Ok(value)| value)
    }
}

impl<B, F: Future, T, E> Future for TryScoped<B, F, T, E> {
    type Output = Result<T, E>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, E>> {
        self.project().run.poll(cx)
    }
}

// A scope catches every panic of its body and its children, so none can tear its own state.
impl<B: UnwindSafe, F: Future + UnwindSafe> UnwindSafe for Scoped<B, F> {}
impl<B: UnwindSafe, F: Future + UnwindSafe, T, E> UnwindSafe for TryScoped<B, F, T, E> {}
impl<B: RefUnwindSafe, F: Future + RefUnwindSafe> RefUnwindSafe for Scoped<B, F> {}
impl<B: RefUnwindSafe, F: Future + RefUnwindSafe, T, E> RefUnwindSafe for TryScoped<B, F, T, E> {}

opaque_debug! {
    Scoped[B, F] where (F: Future);
    TryScoped[B, F, T, E] where (F: Future);
}
