//! Children that never outlive their scope.

mod async_scope;
mod failure;
mod group;
mod handle;
mod run;
mod scoped;

pub use async_scope::{AsyncScope, JoinScope};
pub use handle::{Scope, TryScope};
pub use scoped::{Scoped, TryScoped, scope, supervisor_scope, try_scope};
