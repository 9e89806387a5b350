//! An executor for tests, which runs only when told to and keeps its own time.

mod clock;
mod deadlock;
mod driver;
mod handle;
mod outside;
mod queue;

pub use deadlock::Deadlock;
pub use handle::ManualExecutor;
