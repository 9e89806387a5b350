//! The futures that users build out of other futures. Each runs its children as branches of a job.

pub(crate) mod cancel;
#[allow(unnameable_types, reason = "the traits that take tuples apart are sealed")]
pub(crate) mod collect;
pub(crate) mod ext;
pub(crate) mod scope;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod time;
