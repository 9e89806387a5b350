//! The `#[task]` attribute and `task_block!`.

mod attributes;
mod backtrace;
mod blocks;
mod bodies;
mod depth;
mod direct_awaits;
mod drop_order;
mod fragments;
mod future_size;
mod interpreter;
mod leaks;
mod local;
mod parser;
mod signatures;
#[path = "../support/mod.rs"]
mod support;
mod traits;
