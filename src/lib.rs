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
//! | tasks | [`Task`], [`ScopedTask`], the `#[task]` attribute |
//! | running them | [`blocking_wait`], [`CpuThreadPool`], [`SerialExecutor`], [`Executor`] |
//! | errors, cancellation and clean-up | [`TaskExt`], [`Exception`], [`CancellationToken`] |
//! | many at once | [`scope()`], [`AsyncScope`], [`collect_all`] |
//! | time | [`sleep`], [`timeout`], [`retry`] |
//! | inherited values | [`TaskContext`] |
//! | tests | [`ManualExecutor`] |
//!
//! The features are `macros` (on by default), `tokio` and `tracing`. The guide is in the
//! repository's `docs` folder. On WebAssembly, whatever needs threads or a clock is left out.
#![forbid(unsafe_code)]

#[cfg(not(target_family = "wasm"))]
pub use cotask_blocking::*;
#[cfg(not(target_family = "wasm"))]
pub use cotask_executors::*;
#[cfg(feature = "macros")]
pub use cotask_macros::task;
pub use cotask_task::*;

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
