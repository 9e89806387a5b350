//! The task types.

use std::future;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::handles::{ScheduledTask, SemiFuture};
use crate::runtime::{Executor, ExecutorRef};
use crate::trampoline::{DirectAwait, Handle, Linkable};

/// A lazy, single-shot computation that can await others to any depth.
///
/// Nothing runs until the task is awaited, started or waited for. An awaited task runs in place, on
/// its parent's executor, and its panic is rethrown by the `.await`. It behaves as a boxed future
/// does, at any depth and under any runtime.
///
/// ```
/// use cotask::{Task, blocking_wait, task};
///
/// #[task]
/// async fn sum(n: u64) -> u64 {
///     if n == 0 { 0 } else { n + sum(n - 1).await }
/// }
///
/// let task: Task<u64> = sum(1_000_000);
/// assert_eq!(blocking_wait(task), 500_000_500_000);
/// ```
///
/// # Depth
///
/// Across the *direct* awaits of `#[task]` functions and `task_block!`s, the stack stays bounded and
/// a wake costs the same at any depth. Any other await is polled through its parent, as in plain
/// Rust, but on a stack that grows.
///
/// # Dropping
///
/// Dropping a task drops its locals and those of the tasks that it awaits, innermost first. A panic
/// in one of those destructors goes to the [failure hook](crate::set_failure_hook).
///
/// # Panics
///
/// If it is polled again after it has ended, or if its recursion passes the
/// [stack limit](crate::TaskExt::with_stack_limit).
#[must_use = "a task does nothing until it is awaited, started or waited for"]
pub struct Task<T>(Handle<'static, T, true>);

/// A [`Task`] that may borrow for `'a`, and so cannot be scheduled on an executor.
///
/// It runs, panics and drops as a `Task` does.
///
/// ```
/// use cotask::{ScopedTask, blocking_wait, task};
///
/// #[task]
/// async fn total(numbers: &[u64]) -> u64 {
///     match numbers {
///         [] => 0,
///         [first, rest @ ..] => first + total(rest).await,
///     }
/// }
///
/// let ones = vec![1; 10_000];
/// let task: ScopedTask<'_, u64> = total(&ones);
/// assert_eq!(blocking_wait(task), 10_000);
/// ```
#[must_use = "a task does nothing until it is awaited or waited for"]
pub struct ScopedTask<'a, T>(Handle<'a, T, true>);

/// A [`ScopedTask`] that need not be `Send`, and so stays on the thread that made it.
///
/// It runs, panics and drops as a [`Task`] does. `#[task(?Send)]` makes one.
///
/// ```
/// use std::rc::Rc;
/// use cotask::{LocalTask, blocking_wait};
///
/// let shared = Rc::new(7);
/// assert_eq!(blocking_wait(LocalTask::new(async { *shared })), 7);
/// ```
#[must_use = "a task does nothing until it is awaited or waited for"]
pub struct LocalTask<'a, T>(Handle<'a, T, false>);

impl<T> Task<T> {
    /// A task that runs `future`. In a steady state this calls no allocator.
    ///
    /// The awaits in `future` are not direct. For those, use `task_block!`.
    #[inline(always)]
    pub fn new<F>(future: F) -> Self
    where
        F: IntoFuture<Output = T, IntoFuture: Send + 'static>,
    {
        Self(Handle::new(future))
    }
}

impl<T: Send + 'static> Task<T> {
    /// A task that gives `value`.
    #[inline]
    pub fn ready(value: T) -> Self {
        Self::new(future::ready(value))
    }

    /// Binds the task to `executor`. It is queued there when the result is awaited or started.
    ///
    /// ```
    /// use cotask::{CpuThreadPool, Task, blocking_wait, current_executor};
    ///
    /// let pool = CpuThreadPool::new(2);
    /// let task = Task::new(async { current_executor() });
    /// assert_eq!(blocking_wait(task.schedule_on(&pool)), Some(pool.executor()));
    /// ```
    #[inline]
    pub fn schedule_on<E: Executor + Clone>(self, executor: &E) -> ScheduledTask<T> {
        ScheduledTask::new(self, ExecutorRef::new(executor))
    }
}

impl<'a, T> ScopedTask<'a, T> {
    /// A task that runs `future`, as [`Task::new`] makes.
    #[inline(always)]
    pub fn new<F>(future: F) -> Self
    where
        F: IntoFuture<Output = T, IntoFuture: Send + 'a>,
    {
        Self(Handle::new(future))
    }

    /// A task that gives `value`.
    pub fn ready(value: T) -> Self
    where
        T: Send + 'a,
    {
        Self::new(future::ready(value))
    }
}

impl<T: Send + 'static> ScopedTask<'static, T> {
    /// [`Task::schedule_on`], for a task that turns out to borrow nothing.
    ///
    /// ```
    /// use cotask::{CpuThreadPool, ScopedTask, blocking_wait};
    ///
    /// let pool = CpuThreadPool::new(1);
    /// assert_eq!(blocking_wait(ScopedTask::new(async { 7 }).schedule_on(&pool)), 7);
    /// ```
    pub fn schedule_on<E: Executor + Clone>(self, executor: &E) -> ScheduledTask<T> {
        Task::from(self).schedule_on(executor)
    }
}

impl<'a, T> LocalTask<'a, T> {
    /// A task that runs `future`, as [`Task::new`] makes.
    #[inline(always)]
    pub fn new<F>(future: F) -> Self
    where
        F: IntoFuture<Output = T, IntoFuture: 'a>,
    {
        Self(Handle::local(future))
    }

    /// A task that gives `value`.
    pub fn ready(value: T) -> Self
    where
        T: 'a,
    {
        Self::new(future::ready(value))
    }
}

/// What the task types have in common.
macro_rules! tasks {
    ($($task:ty),+) => {$(
        impl<T> $task {
            /// The task on the heap, where it coerces to a `Pin<Box<dyn Future>>`.
            pub fn boxed(self) -> Pin<Box<Self>> {
                Box::pin(self)
            }
        }

        impl<T> Future for $task {
            type Output = T;

            #[inline(always)]
            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
                self.get_mut().0.poll(cx)
            }
        }

        impl<T> Linkable for $task {
            #[inline(always)]
            fn poll_direct(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                proof: &DirectAwait,
            ) -> Poll<T> {
                self.get_mut().0.poll_direct(cx, proof)
            }
        }
    )+};
}

tasks!(Task<T>, ScopedTask<'_, T>, LocalTask<'_, T>);

impl<T> From<Task<T>> for ScopedTask<'_, T> {
    fn from(task: Task<T>) -> Self {
        Self(task.0)
    }
}

impl<T> From<ScopedTask<'static, T>> for Task<T> {
    fn from(task: ScopedTask<'static, T>) -> Self {
        Self(task.0)
    }
}

impl<T> From<Task<T>> for LocalTask<'_, T> {
    fn from(task: Task<T>) -> Self {
        Self(task.0.into_local())
    }
}

impl<'a, T> From<ScopedTask<'a, T>> for LocalTask<'a, T> {
    fn from(task: ScopedTask<'a, T>) -> Self {
        Self(task.0.into_local())
    }
}

/// A task that awaits the handle.
impl<T: Send + 'static> From<SemiFuture<T>> for Task<T> {
    fn from(handle: SemiFuture<T>) -> Self {
        Self::new(handle)
    }
}

opaque_debug! {
    Task[T];
    ScopedTask['a, T];
    LocalTask['a, T];
}
