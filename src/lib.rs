//! Lazy async tasks that recurse without overflow, with structured concurrency and a fast CPU pool.
//!
//! ```
//! use cotask::{CpuThreadPool, blocking_wait, task};
//!
//! #[task]
//! async fn sum(n: u64) -> u64 {
//!     if n == 0 { 0 } else { n + sum(n - 1).await }
//! }
//!
//! let pool = CpuThreadPool::new(4);
//! assert_eq!(blocking_wait(sum(1_000_000).schedule_on(&pool)), 500_000_500_000);
//! ```
//!
//! | For | Start at |
//! |---|---|
//! | tasks | [`Task`], [`ScopedTask`], [`LocalTask`], `#[task]` and `task_block!` |
//! | running them | [`blocking_wait`], [`CpuThreadPool`], [`SerialExecutor`], [`Executor`] |
//! | errors, cancellation and clean-up | [`TaskExt`], [`Exception`], [`CancellationToken`] |
//! | many at once | [`scope()`], [`AsyncScope`], [`collect_all`] |
//! | time | [`sleep`], [`timeout`], [`interval`], [`retry`] |
//! | inherited values | [`TaskContext`] |
//! | tests | [`ManualExecutor`] |
//!
//! The features are `macros` (on by default), `tokio` and `tracing`. The guide is in the
//! repository's `docs` folder. On WebAssembly, whatever needs threads or a clock is left out.
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

// By topic: tasks, handles, executors, failures, cancellation, scopes, collects, time and contexts.
pub use cotask_task::{
    AsyncBacktrace, LocalTask, ScopedTask, Task, TaskExt, WithStackLimit, YieldNow,
    async_backtrace, yield_now,
};
#[cfg(feature = "macros")]
pub use {cotask_macros::task, cotask_task::task_block};

pub use cotask_task::{
    Job, JobState, Join, Promise, ScheduledTask, SemiFuture, Shared, Suspend, promise, suspend,
};

#[cfg(not(target_family = "wasm"))]
pub use cotask_blocking::blocking_wait;
#[cfg(all(feature = "tokio", not(target_family = "wasm")))]
pub use cotask_executors::TokioExecutor;
#[cfg(not(target_family = "wasm"))]
pub use cotask_executors::{
    CpuThreadPool, Deadlock, ManualExecutor, PoolBuilder, PoolStats, Priority, SerialExecutor,
};
pub use cotask_task::{
    Alarm, Clock, Executor, ExecutorRef, Next, Roster, Runnable, RunnableId, current_executor,
};

pub use cotask_task::{
    AwaitTry, Cancelled, Exception, Failure, TimedOut, Try, TryHandle, set_failure_hook,
};

pub use cotask_task::{
    CancelCallback, CancelOn, CancelOnDrop, Cancellation, CancellationToken, DetachOnCancel, Exit,
    Guarded, WithCancellation, bracket, check_cancelled, is_cancelled,
};

pub use cotask_task::{
    AsyncScope, JoinScope, Scope, Scoped, TryScope, TryScoped, scope, supervisor_scope, try_scope,
};

pub use cotask_task::{
    CollectAll, CollectAny, CollectTuple, ForkAll, ForkJoin, ForkReduce, FutureTuple,
    TryCollectAll, TryCollectTuple, TryForkAll, TryForkJoin, collect_all, collect_all_windowed,
    collect_any, collect_tuple, fork_all, fork_join, fork_reduce, try_collect_all,
    try_collect_all_windowed, try_collect_tuple, try_fork_all, try_fork_join,
};

#[cfg(not(target_family = "wasm"))]
pub use cotask_task::{
    Backoff, Interval, Retry, Sleep, Tick, Timeout, interval, now, retry, sleep, sleep_until,
    timeout, timeout_at,
};

pub use cotask_task::{Interceptor, TaskContext, WithContext, WithValue};

#[cfg(cotask_loom)]
pub use cotask_task::{model, model_with_preemptions};

#[doc(hidden)]
pub use cotask_task::__private;

/// The names that nearly every user needs.
pub mod prelude {
    pub use cotask_task::{Task, TaskExt};

    #[cfg(feature = "macros")]
    pub use crate::{task, task_block};
}

/// Runs the code in the manual as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;

    #[cfg(feature = "macros")]
    #[doc = include_str!("../docs/async-recursion.md")]
    struct AsyncRecursion;

    #[doc = include_str!("../docs/folly-and-kotlin.md")]
    struct FollyAndKotlin;

    #[cfg(feature = "macros")]
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;

    #[cfg(feature = "macros")]
    #[doc = include_str!("../docs/testing.md")]
    struct Testing;

    #[cfg(all(feature = "macros", feature = "tokio", feature = "tracing"))]
    #[doc = include_str!("../docs/tokio.md")]
    struct Tokio;
}
