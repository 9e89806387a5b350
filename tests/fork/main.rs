//! `fork_join`, `fork_all`, `fork_reduce` and their `try_` forms.

mod failures;
mod fixtures;
mod inheritance;
mod lifetimes;
mod parallelism;
mod shapes;
#[path = "../support/mod.rs"]
mod support;
mod suspension;
mod values;
mod yielding;
