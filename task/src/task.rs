//! The task types.

use std::future;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::frame::{Certified, DirectAwait, Handle, Operand};
use crate::handles::{ScheduledTask, SemiFuture};
use crate::runtime::{Executor, ExecutorRef};

pin_project! {
    /// A lazy, single-shot computation that can await others to any depth.
    ///
    /// Nothing runs until the task is awaited, started or waited for. An awaited task runs in
    /// place, on its parent's executor, and its panic is rethrown by the `.await`. It is an
    /// ordinary future, under any runtime.
    ///
    /// ```
    /// use cotask::{Task, blocking_wait};
    ///
    /// fn sum(n: u64) -> Task<u64> {
    ///     Task::new(async move { if n == 0 { 0 } else { n + sum(n - 1).await } })
    /// }
    ///
    /// assert_eq!(blocking_wait(sum(1_000_000)), 500_000_500_000);
    /// ```
    ///
    /// # Depth
    ///
    /// The top 32 levels of tasks behave as boxed futures do. Deeper, a child may answer its first
    /// poll with `Pending` and then advance without its parent being polled, which is what keeps
    /// the stack flat. [`boxed`](Self::boxed) turns that off for one child.
    ///
    /// # Dropping
    ///
    /// Dropping a task drops its locals and those of the tasks that it awaits, innermost first. A
    /// panic in one of those destructors goes to the [failure hook](crate::set_failure_hook).
    ///
    /// # Panics
    ///
    /// If it is polled again after it has ended.
    #[must_use = "a task does nothing until it is awaited, started or waited for"]
    pub struct Task<T> {
        #[pin]
        handle: Handle<'static, T, true>,
    }
}

pin_project! {
    /// A [`Task`] that may borrow for `'a`, and so cannot be scheduled on an executor.
    ///
    /// It runs, panics and drops as a `Task` does, and never overflows the stack either. A wake
    /// costs the same at any depth across the direct awaits of `#[task]` functions; elsewhere it
    /// passes through every level, as in plain Rust.
    ///
    /// ```
    /// use cotask::{ScopedTask, blocking_wait};
    ///
    /// fn total(numbers: &[u64]) -> ScopedTask<'_, u64> {
    ///     ScopedTask::new(async move {
    ///         match numbers {
    ///             [] => 0,
    ///             [first, rest @ ..] => first + total(rest).await,
    ///         }
    ///     })
    /// }
    ///
    /// assert_eq!(blocking_wait(total(&[1; 10_000])), 10_000);
    /// ```
    #[must_use = "a task does nothing until it is awaited or waited for"]
    pub struct ScopedTask<'a, T> {
        #[pin]
        handle: Handle<'a, T, false>,
    }
}

impl<T: Send + 'static> Task<T> {
    /// A task that runs `future`. In a steady state this calls no allocator.
    #[inline(always)]
    pub fn new<F>(future: F) -> Self
    where
        F: IntoFuture<Output = T, IntoFuture: Send + 'static>,
    {
        Self { handle: Handle::owning(future.into_future()) }
    }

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

impl<T> Task<T> {
    /// Pins the task on the heap, which makes it `Unpin`, and has it polled through its parent at
    /// any depth.
    pub fn boxed(self) -> Pin<Box<Self>> {
        Box::pin(self)
    }
}

impl<'a, T: Send> ScopedTask<'a, T> {
    /// A task that runs `future`. In a steady state this calls no allocator.
    #[inline(always)]
    pub fn new<F>(future: F) -> Self
    where
        F: IntoFuture<Output = T, IntoFuture: Send + 'a>,
    {
        Self { handle: Handle::borrowing(future.into_future()) }
    }

    /// A task that gives `value`.
    pub fn ready(value: T) -> Self
    where
        T: 'a,
    {
        Self::new(future::ready(value))
    }
}

impl<T> ScopedTask<'_, T> {
    /// Pins the task on the heap, which makes it `Unpin`.
    pub fn boxed(self) -> Pin<Box<Self>> {
        Box::pin(self)
    }
}

impl<T> Future for Task<T> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.project().handle.poll(cx)
    }
}

impl<T> Future for ScopedTask<'_, T> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.project().handle.poll(cx)
    }
}

impl<T> From<Task<T>> for ScopedTask<'_, T> {
    fn from(task: Task<T>) -> Self {
        Self { handle: task.handle.into_borrowing() }
    }
}

/// A task that awaits the handle.
impl<T: Send + 'static> From<SemiFuture<T>> for Task<T> {
    fn from(handle: SemiFuture<T>) -> Self {
        Self::new(handle)
    }
}

impl<'a, T> Operand<ScopedTask<'a, T>> {
    /// The task, as one that may be linked.
    #[inline(always)]
    pub fn direct(self, proof: DirectAwait) -> Certified<'a, T> {
        proof.certify(self.0.handle)
    }
}

opaque_debug! {
    Task[T];
    ScopedTask['a, T];
}
