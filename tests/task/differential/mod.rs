//! Random programs give the same values and drops with `Task` as with boxed futures.

mod clock;
mod interpreter;
mod program;

use std::collections::HashSet;
use std::ops::Range;

use interpreter::{Boxed, Event, Run, Tasks, run};
use program::{Dialect, Generator};

use crate::WINDOW;
use crate::support::small_stack;

const SEEDS: u64 = if cfg!(miri) { 3 } else { 1500 };
const HEIGHT: usize = 5;

/// Runs each program both ways, and compares the runs after `normalise`.
fn compare(dialect: Dialect, depths: Range<usize>, normalise: fn(&mut Run)) {
    small_stack(move || {
        let mut endings = HashSet::new();
        for seed in 0..SEEDS {
            let program = Generator::new(seed, dialect).program(depths.clone(), HEIGHT);
            let (mut tasks, mut boxed) = (run::<Tasks>(&program), run::<Boxed>(&program));
            tasks.check_that_children_are_dropped_first(seed);
            normalise(&mut tasks);
            normalise(&mut boxed);
            assert_eq!(tasks, boxed, "seed {seed}: {program:?}");
            endings.insert(tasks.result.map(|result| result.is_ok()));
        }
        assert!(cfg!(miri) || endings.len() == 3, "some return, some panic and some are dropped");
    });
}

impl Run {
    fn check_that_children_are_dropped_first(&self, seed: u64) {
        let mut dropped = HashSet::new();
        for (_, event) in &self.events {
            if let Event::LocalDropped { node, parent } = event {
                assert!(!dropped.contains(parent), "seed {seed}: {node} outlived {parent}");
                assert!(dropped.insert(*node), "seed {seed}: {node} was dropped twice");
            }
        }
    }
}

#[test]
fn within_the_window_any_program_does_the_same_things_in_the_same_order() {
    compare(Dialect::Racy, 0..WINDOW - HEIGHT, |_| {});
}

#[test]
fn at_any_depth_a_sequential_program_does_the_same_things_in_the_same_order() {
    compare(Dialect::Sequential, 0..3 * WINDOW, |_| {});
}

/// A deep child may answer its first poll with `Pending`, so siblings may start in another order.
#[test]
fn at_any_depth_a_program_without_ties_does_the_same_things_at_the_same_times() {
    compare(Dialect::Untied, WINDOW - 2 * HEIGHT..WINDOW + HEIGHT, |run| run.events.sort());
    compare(Dialect::Untied, 0..3 * WINDOW, |run| run.events.sort());
}
