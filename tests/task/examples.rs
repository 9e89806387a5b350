//! The `tour`, `evaluate`, `parallel` and `stream` examples, run as a user would run them.

use std::process::{Command, Output};

fn run(example: &str, arguments: &[&str]) -> Output {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet", "--offline", "--example", example, "--"]).args(arguments);
    cargo.env_remove("RUSTFLAGS").output().unwrap()
}

fn assert_prints(output: Output, starts: &[&str]) {
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(text.lines().count(), starts.len(), "{text}");
    assert!(text.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{text}");
}

#[test]
fn the_tour_shows_what_it_says() {
    let lines = [
        "compose() = 13",
        "a task without a value",
        "a plain child runs on main-pool",
        "a scheduled child runs on other-pool",
        "the parent is back on its own pool: true",
        "await_try caught: out of cheese",
        "recursive_sum(100_000) = 5000050000",
        "started, and a task again: 42",
    ];
    assert_prints(run("tour", &[]), &lines);
}

#[test]
fn stream_delivers_every_entry_from_both_depths() {
    let lines = [100, 10_000].map(|depth| format!("depth {depth}: 200000 files hold 19999900000 "));
    assert_prints(run("stream", &[]), &[&lines[0], &lines[1]]);
}

#[test]
fn parallel_finds_the_repeat_that_its_text_has() {
    let lines = ["sorted 200000 suffixes", "the longest repeat has 64 letters, at 1000 and 150000"];
    assert_prints(run("parallel", &[]), &lines);
}

#[test]
fn evaluate_agrees_with_a_loop_and_with_the_known_count_of_primes() {
    let step = |value: u64, n| if n % 2 == 0 { value + n } else { value * n } % 1_000_000_007;
    let value = (2..100_002).fold(1, step);
    let expression = format!("an expression nested 100000 deep = {value} ");
    let primes = "primes below 100000 = 9592,";
    assert_prints(run("evaluate", &["100_000", "100000", "3"]), &[&expression, primes, primes]);
}

#[test]
fn evaluate_complains_of_a_bad_argument_in_one_line() {
    for (arguments, start) in [
        (&["deep"][..], "evaluate: DEPTH must be"),
        (&["99999999999"], "evaluate: DEPTH must be"),
        (&["1", "-5"], "evaluate: PRIMES_BELOW must be"),
        (&["1", "1", "0"], "evaluate: THREADS must be"),
        (&["1", "1", "1", "1"], "evaluate: usage: "),
    ] {
        let Output { status, stdout, stderr } = run("evaluate", arguments);
        let error = String::from_utf8(stderr).unwrap();
        assert!(!status.success() && stdout.is_empty());
        assert!(error.starts_with(start) && error.lines().count() == 1, "{error}");
    }
}
