//! Loom models of the library's protocols, through its public interface.
//!
//! ```text
//! RUSTFLAGS="--cfg cotask_loom" cargo test --profile loom --test loom
//! ```
//!
//! Besides its own assertions, each model fails on a deadlock, a leaked task, a panic that nobody
//! receives, and a race on a task's memory or on a [`Tally`](probes::Tally).
#![cfg(cotask_loom)]

mod probes;
#[path = "../support/scratch.rs"]
mod scratch;
mod threads;

mod blocking;
mod cancellation;
mod clean_up;
mod collects;
mod dependents;
mod forks;
mod handles;
mod pool;
mod promises;
mod roster;
mod scopes;
mod serial;
mod sleep;
mod tokens;
mod wakes;
