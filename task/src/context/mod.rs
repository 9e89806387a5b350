//! Typed values that follow a task wherever it runs.

mod current;
mod element;
mod in_force;
mod list;
#[cfg(feature = "tracing")]
mod span;
mod values;
mod with_context;

pub(crate) use current::{capture, enter, is_captured, switch_to};
pub use element::Interceptor;
#[cfg(all(feature = "macros", feature = "tracing"))]
pub use span::in_span;
pub use values::TaskContext;
pub use with_context::{WithContext, WithValue};
