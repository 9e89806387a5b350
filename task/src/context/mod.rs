//! Typed values that follow a task wherever it runs.

mod current;
mod element;
mod list;
mod map;
#[cfg(feature = "tracing")]
mod span;
mod values;
mod with_context;

pub(crate) use current::{capture, capture_if_changed, enter, is_unchanged, switch_to};
pub use element::Interceptor;
pub(crate) use list::{EntryId, current_entry};
pub use values::TaskContext;
pub use with_context::{WithContext, WithValue};
