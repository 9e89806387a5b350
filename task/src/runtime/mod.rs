//! Started tasks, the tree of jobs, and the executors that run them.
//!
//! Four modules refer to one another, and form one layer: an [`executor`] runs [`cell`]s; a cell is
//! a [`job`]; a job may own cells; and [`current`] says which job and executor the caller is in.
//! The others stand on top of them.

#[cfg(all(test, unix))]
mod aborting;
pub(crate) mod ambient;
pub(crate) mod blocked;
pub(crate) mod cell;
pub(crate) mod current;
pub(crate) mod executor;
pub(crate) mod exit;
pub(crate) mod job;
#[cfg(cotask_loom)]
pub(crate) mod model;
pub(crate) mod park;
pub(crate) mod preempt;
pub(crate) mod root;
pub(crate) mod signal;
mod tick;
pub(crate) mod yielding;

pub use cell::{Next, Roster, Runnable, RunnableId};
pub use executor::{Alarm, Clock, Executor, ExecutorRef, LocalQueue};
