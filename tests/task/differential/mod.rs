//! Random programs do the same things in the same order with tasks as with boxed futures.

mod clock;
mod interpreter;
mod program;

use std::collections::HashSet;

use interpreter::{boxed, run, tasks};
use program::Generator;

use crate::support::{on_stack, scaled, small_stack};

const HEIGHT: usize = 5;

/// Runs `seeds` programs both ways, with up to `most_padding` levels between two of their steps.
fn compare(seeds: u64, most_padding: usize) {
    let programs =
        move || (0..seeds).map(move |seed| Generator::new(seed, most_padding).program(HEIGHT));
    let expected: Vec<_> =
        on_stack(256 << 20, move || programs().map(|program| run(&program, boxed::call)).collect());
    let endings: HashSet<_> =
        expected.iter().map(|run| run.result.map(|result| result.is_ok())).collect();
    assert!(cfg!(miri) || endings.len() == 3, "some return, some panic and some are dropped");

    small_stack(move || {
        for (seed, (program, expected)) in programs().zip(expected).enumerate() {
            assert!(run(&program, tasks::call) == expected, "seed {seed}: {program:?}");
        }
    });
}

#[test]
fn shallow_programs_agree() {
    compare(scaled(1500) as u64, 2);
}

#[test]
fn programs_hundreds_deep_agree() {
    compare(scaled(1000) as u64, 100);
}

#[test]
fn programs_thousands_deep_agree() {
    compare(100, scaled(2500));
}
