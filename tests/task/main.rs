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
mod handover;
mod owed_starts;
mod panics;
mod promises;
mod reentrancy;
mod sizes;
mod stack;
#[path = "../support/mod.rs"]
mod support;
mod unwinding;
mod wake_cost;
mod wakers;
mod window;

use std::fmt::Debug;

use cotask::Task;

use crate::support::chains::beneath;
use crate::support::stepper::Stepper;

/// The levels of tasks that behave exactly as boxed futures do.
const WINDOW: usize = 32;

/// Runs `test` with each depth from the top to past the end of a second window, on a small stack.
fn at_every_depth(test: impl Fn(usize) + Send + 'static) {
    support::small_stack(move || {
        for depth in (0..2 * WINDOW + 8).step_by(if cfg!(miri) { 11 } else { 1 }) {
            let _blame = support::tally::on_drop(|| {
                if std::thread::panicking() {
                    eprintln!("at depth {depth}");
                }
            });
            test(depth);
        }
    });
}

/// Runs `parent` as a task at every depth, with and without a short child before it, and compares
/// its value.
fn check<T, F>(expected: T, parent: fn() -> F)
where
    T: PartialEq + Debug + Send + 'static,
    F: Future<Output = T> + Send + 'static,
{
    at_every_depth(move |depth| {
        assert_eq!(Stepper::new(beneath(depth, Task::new(parent()))).finish(), expected);
        let later = Task::new(async move {
            Task::ready(()).await;
            parent().await
        });
        assert_eq!(Stepper::new(beneath(depth, later)).finish(), expected, "after a short child");
    });
}
