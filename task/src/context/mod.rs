//! Typed values that follow a task wherever it runs.

mod current;
#[cfg(feature = "tracing")]
mod span;
mod values;
mod with_context;

pub(crate) use current::{ContextPlace, capture, capture_if_changed, enter, is_unchanged, place};
pub use values::{Interceptor, TaskContext};
pub use with_context::WithContext;
