//! Structured concurrency: cancellation, jobs, scopes, collects, time and contexts.

mod abort;
mod adoption;
mod async_scope;
mod blocked_on;
mod borrowing;
mod cancellation;
mod cancellers;
mod clean_up;
mod collects;
mod context_values;
mod contexts;
mod delivery;
mod depth;
mod differences;
mod heap;
mod jobs;
mod kit;
#[cfg(all(unix, not(miri)))]
#[path = "../../examples/walk/manifest.rs"]
mod manifest;
mod memory;
mod preemption;
mod random_programs;
mod random_trees;
mod retry;
mod scale;
mod scopes;
#[path = "../support/scratch.rs"]
mod scratch;
#[path = "../support/mod.rs"]
mod support;
mod suspend;
mod time;
mod tokens;
#[cfg(all(unix, not(miri)))]
mod walk;
mod winding_down;
