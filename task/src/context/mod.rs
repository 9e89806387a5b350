//! Typed values that follow a task wherever it runs.

mod current;
#[cfg(feature = "tracing")]
mod span;
mod values;
mod with_context;

pub(crate) use current::{ContextId, capture, current_id, enter, is_unchanged};
pub use values::{Interceptor, TaskContext};
pub use with_context::WithContext;
