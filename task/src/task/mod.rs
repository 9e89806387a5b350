//! The task types, and the macro that makes one of an async block.

#[cfg(feature = "macros")]
mod block;
mod types;

#[cfg(feature = "macros")]
pub use block::Expected;
pub use types::{LocalTask, ScopedTask, Task};
