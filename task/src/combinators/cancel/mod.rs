//! Asking work to stop, and protecting work that must not.

mod detach;
mod guarded;
mod interrupt;
mod token;

pub use detach::DetachOnCancel;
pub use guarded::{Exit, Guarded, bracket};
pub(crate) use guarded::{finally, shield};
pub use interrupt::{CancelOn, WithCancellation};
pub use token::{CancelCallback, Cancellation, CancellationToken};
