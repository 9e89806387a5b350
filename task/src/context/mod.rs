//! Typed values that follow a task wherever it runs.

mod current;
mod element;
mod list;
mod map;
#[cfg(feature = "tracing")]
mod span;
mod values;
mod with_context;

pub(crate) use current::{capture, enter, switch_to};
pub use element::Interceptor;
pub use values::TaskContext;
pub use with_context::{WithContext, WithValue};
