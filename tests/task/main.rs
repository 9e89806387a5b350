//! `Task`, its trampoline, and the handles that carry its result.

mod auto_traits;
mod backtrace;
mod basics;
mod branching;
mod depth;
mod differential;
#[cfg(not(miri))]
mod examples;
mod executors;
#[cfg(all(target_os = "linux", not(any(miri, cotask_sanitize))))]
mod foreign_stacks;
mod half_polled;
mod limit;
mod panics;
mod promises;
mod reentrancy;
mod sizes;
mod stack;
#[path = "../support/mod.rs"]
mod support;
mod transparency;
mod unwinding;
mod wake_cost;
mod wakers;

use std::fmt::Debug;

use cotask::Task;

use crate::support::chains::{beneath, nested};
use crate::support::stepper::Stepper;

/// Runs `test` on a small stack, with each depth from the top to well past the place where the
/// trampoline takes over in a debug build.
fn at_every_depth(test: impl Fn(usize) + Send + 'static) {
    support::small_stack(move || {
        for depth in (0..72).chain((72..900).step_by(37)).step_by(if cfg!(miri) { 11 } else { 1 }) {
            let _blame = support::tally::on_drop(|| {
                if std::thread::panicking() {
                    eprintln!("at depth {depth}");
                }
            });
            test(depth);
        }
    });
}

/// Runs `parent` as a task at every depth, beneath both kinds of await, and compares its value.
fn check<T, F>(expected: T, parent: fn() -> F)
where
    T: PartialEq + Debug + Send + 'static,
    F: Future<Output = T> + Send + 'static,
{
    at_every_depth(move |depth| {
        for above in [beneath, nested] {
            assert_eq!(Stepper::new(above(depth, Task::new(parent()))).finish(), expected);
        }
    });
}
