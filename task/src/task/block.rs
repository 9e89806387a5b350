//! `task_block!`, and how it chooses the type of its task.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{LocalTask, ScopedTask, Task};

/// Makes a task of an async block, whose awaits are direct like those of a [`#[task]`](macro@crate::task)
/// function.
///
/// Use it where the attribute does not fit: in a closure, or in a function that does some work
/// before it returns its task. A recursion through direct awaits takes no stack, and a wake costs
/// the same at any depth. In all else the task runs, panics and drops as one made by [`Task::new`].
///
/// ```
/// use cotask::{LocalTask, ScopedTask, Task, blocking_wait, task_block};
///
/// fn sum(n: u64) -> Task<u64> {
///     task_block!(async move { if n == 0 { 0 } else { n + sum(n - 1).await } })
/// }
///
/// fn total(numbers: &[u64]) -> ScopedTask<'_, u64> {
///     let Some((first, rest)) = numbers.split_first() else { return ScopedTask::ready(0) };
///     task_block!(async move { first + total(rest).await })
/// }
///
/// assert_eq!(blocking_wait(sum(1_000_000)), 500_000_500_000);
/// assert_eq!(blocking_wait(total(&[1; 10_000])), 10_000);
/// ```
///
/// # The type of the task
///
/// It is the `Task`, `ScopedTask` or `LocalTask` that is expected where the macro stands: as a
/// result, as an argument, or by the type on a `let`. Where none is, it is a [`ScopedTask`], which
/// may borrow, and can be scheduled if it does not. To choose, name the type before the block, as in
/// `task_block!(LocalTask, async move { .. })`.
///
/// ```
/// use cotask::{CpuThreadPool, Task, blocking_wait, task_block};
///
/// let text = String::from("borrowed");
/// assert_eq!(blocking_wait(task_block!(async { text.len() })), 8);
///
/// let pool = CpuThreadPool::new(1);
/// assert_eq!(blocking_wait(task_block!(async move { text.len() }).schedule_on(&pool)), 8);
///
/// let tasks: Vec<Task<u8>> = (0..3).map(|n| task_block!(Task, async move { n })).collect();
/// ```
///
/// # Which awaits are direct
///
/// Those written in the block itself. One in a closure, in another async block or in a macro call
/// such as `select!` is polled through its parent, as any future is.
#[macro_export]
macro_rules! task_block {
    ($($input:tt)*) => {
        // SAFETY: the caller cannot choose what `$crate` names.
        $crate::__private::expand_task_block!(unsafe $crate, $($input)*)
    };
}

/// The type `R` that is expected of a `task_block!`.
///
/// The compiler checks the arguments of [`task`](Self::task) in order, and against the expected
/// result. So by the third, `R` is known if anything is expected. That closure calls
/// `or_scoped_task`, whose lookup makes an unknown `R` a `ScopedTask`, and for any other `R` goes
/// on through `Deref` to a method that does nothing.
pub struct Expected<R>(PhantomData<R>);

impl<R> Expected<R> {
    /// Leaves `R` to inference.
    pub const UNKNOWN: Self = Self(PhantomData);

    /// The task that runs `block`.
    #[inline(always)]
    pub fn task<F>(self, block: F, _default: impl FnOnce(Self)) -> R
    where
        R: FromBlock<F>,
    {
        R::from_block(block)
    }
}

impl<T> Expected<ScopedTask<'_, T>> {
    /// Settles an unknown `R`.
    pub fn or_scoped_task(&self) {}
}

impl<R> Deref for Expected<R> {
    type Target = Known;

    fn deref(&self) -> &Known {
        &Known
    }
}

/// Where the lookup of `or_scoped_task` ends if another type is expected.
#[derive(Debug)]
#[expect(unnameable_types, reason = "only a method lookup reaches it")]
pub struct Known;

impl Known {
    /// Does nothing.
    pub fn or_scoped_task(&self) {}
}

/// The task types. No other may be given a block whose awaits are marked, so this is not exported.
#[diagnostic::on_unimplemented(message = "`task_block!` gives a task, not `{Self}`")]
#[expect(unnameable_types, reason = "sealed")]
pub trait FromBlock<F> {
    fn from_block(block: F) -> Self;
}

impl<T, F: Future<Output = T> + Send + 'static> FromBlock<F> for Task<T> {
    #[inline(always)]
    fn from_block(block: F) -> Self {
        Self::new(block)
    }
}

impl<'a, T, F: Future<Output = T> + Send + 'a> FromBlock<F> for ScopedTask<'a, T> {
    #[inline(always)]
    fn from_block(block: F) -> Self {
        Self::new(block)
    }
}

impl<'a, T, F: Future<Output = T> + 'a> FromBlock<F> for LocalTask<'a, T> {
    #[inline(always)]
    fn from_block(block: F) -> Self {
        Self::new(block)
    }
}

opaque_debug! {
    Expected[R];
}
