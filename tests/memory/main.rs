//! What tasks ask of the allocator. Each test has a process of its own, so the counts are its own.
#![cfg(not(any(miri, cotask_no_frame_cache)))]

mod meter;
mod spikes;
mod steady_state;
#[path = "../support/mod.rs"]
mod support;
mod threads;
