//! Lazy async tasks that recurse without overflow, with structured concurrency and a fast CPU pool.
#![forbid(unsafe_code)]

pub use cotask_blocking::*;
pub use cotask_executors::*;
pub use cotask_task::*;

/// The names that nearly every user needs.
pub mod prelude {
    #[cfg(feature = "macros")]
    pub use cotask_task::task;
    pub use cotask_task::{Task, TaskExt};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/folly-and-kotlin.md")]
struct FollyAndKotlin;
