//! The workloads on which cotask is measured beside its peers.
//!
//! Each workload is written once, generic over the runtime, and checks its own result. [`rows`]
//! lists them for the two front ends: the criterion benchmarks and the `compare` command.

mod probe;
mod row;
mod runtimes;
mod tasks;
mod workloads;

pub use probe::{Probe, median};
pub use row::{Entrant, Goal, Group, Role, Row, Unit};
pub use workloads::rows;
