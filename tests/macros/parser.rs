//! The `parse` example: a `&mut self` parser that suspends at every level.

#[path = "../../examples/parse/json.rs"]
mod json;

use std::collections::HashSet;
use std::future::poll_fn;
use std::io::Write;
use std::pin::pin;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use cotask::blocking_wait;
use json::{Listener, Parser};

use crate::support::small_stack;

const MILLION: usize = 1_000_000;

#[derive(Default)]
struct Observer {
    open_levels: Arc<AtomicUsize>,
    deepest: usize,
    scalars: usize,
    stack_addresses: HashSet<usize>,
}

/// A local of one level of the parser, which expects to be the innermost when it is dropped.
struct Level {
    depth: usize,
    open_levels: Arc<AtomicUsize>,
}

impl Drop for Level {
    fn drop(&mut self) {
        // A level that goes out of turn stays counted, for the test to notice.
        let _ = self.open_levels.compare_exchange(self.depth, self.depth - 1, Relaxed, Relaxed);
    }
}

impl Listener for Observer {
    type Open = Level;

    fn open(&mut self, depth: usize) -> Level {
        self.stack_addresses.insert((&raw const depth).addr());
        self.deepest = self.deepest.max(depth);
        self.open_levels.fetch_add(1, Relaxed);
        Level { depth, open_levels: self.open_levels.clone() }
    }

    fn close(&mut self, _: Level) {}

    fn scalar(&mut self) {
        self.scalars += 1;
    }
}

/// Arrays and objects in turn, around one number.
fn nested(depth: usize) -> String {
    r#"[{"k":"#.repeat(depth / 2) + "0" + &"}]".repeat(depth / 2)
}

/// Parses `text`, or drops the parse once `stop_at` levels are open. Also returns the polls it took.
fn observe(text: &str, stop_at: usize) -> (Observer, Result<(), String>, usize) {
    let mut observer = Observer::default();
    let open_levels = observer.open_levels.clone();
    let mut polls = 0;
    let result = blocking_wait(async {
        let mut parser = Parser::new(text, &mut observer);
        let mut document = pin!(parser.document());
        poll_fn(|cx| {
            if open_levels.load(Relaxed) == stop_at {
                return Poll::Ready(Err("stopped".to_owned()));
            }
            polls += 1;
            document.as_mut().poll(cx).map_err(|error| error.to_string())
        })
        .await
    });
    assert_eq!(open_levels.load(Relaxed), 0, "each level is dropped once, and before its parent");
    (observer, result, polls)
}

#[test]
fn parses_a_million_levels_on_a_small_stack() {
    small_stack(|| {
        let (observer, result, _) = observe(&nested(MILLION), usize::MAX);
        assert_eq!((result, observer.deepest, observer.scalars), (Ok(()), MILLION, 1));
    });
}

#[test]
fn a_level_takes_one_poll_and_that_skips_its_ancestors() {
    small_stack(|| {
        for depth in [10_000, 20_000, 40_000] {
            let (observer, _, polls) = observe(&nested(depth), usize::MAX);
            assert!((depth..depth * 11 / 10).contains(&polls), "{polls} polls at depth {depth}");
            // Polled through its ancestors, each level would run deeper in the stack than the last.
            // A sanitizer moves locals off the stack.
            assert!(observer.stack_addresses.len() < 100 || cfg!(cotask_sanitize));
        }
    });
}

#[test]
fn dropped_half_way_it_drops_children_before_parents() {
    small_stack(|| {
        let (observer, result, _) = observe(&nested(MILLION), MILLION / 2);
        assert_eq!((result, observer.deepest), (Err("stopped".to_owned()), MILLION / 2));
    });
}

#[test]
fn an_error_returns_from_any_depth() {
    small_stack(|| {
        let (_, result, _) = observe(&"[".repeat(100_000), usize::MAX);
        assert_eq!(result.unwrap_err(), "1:100001: expected a value");
    });
}

#[test]
fn accepts_every_kind_of_value() {
    let text = r#" {"a": [0, -1.5e+3, 20E1, true, false, null, "é\"\u00e9"], "b": {}, "": [ ]} "#;
    let (observer, result, _) = observe(text, usize::MAX);
    assert_eq!((result, observer.deepest, observer.scalars), (Ok(()), 2, 7));
}

#[test]
fn says_where_and_what_is_wrong() {
    for (text, error) in [
        ("", "1:1: expected a value"),
        ("[1,]", "1:4: expected a value"),
        ("[\n\"é\" 2]", "2:5: expected `,` or `]`"),
        ("{1: 2}", "1:2: expected a key"),
        (r#"{"a" 2}"#, "1:6: expected `:`"),
        (r#"{"a": 2]"#, "1:8: expected `,` or `}`"),
        ("\"a\nb\"", "1:3: expected `\"`"),
        (r#""\x""#, "1:3: expected an escape"),
        (r#""\u12""#, "1:6: expected a hexadecimal digit"),
        ("1.", "1:3: expected a digit"),
        ("01", "1:2: expected the end of the input"),
    ] {
        assert_eq!(observe(text, usize::MAX).1, Err(error.to_owned()), "{text}");
    }
}

/// Runs the program, and returns what it printed if it succeeded, or else its complaint.
fn run_example(arguments: &[&str], input: &str) -> Result<String, String> {
    let mut child = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--offline", "--example", "parse", "--"])
        .args(arguments)
        .env_remove("RUSTFLAGS")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn the_program_reads_a_file_or_standard_input_and_complains_in_one_line() {
    let file = concat!(env!("CARGO_TARGET_TMPDIR"), "/parse_example.json");
    std::fs::write(file, nested(1000)).unwrap();
    let census = "arrays and objects: 1000, other values: 1, depth: 1000\n";
    assert_eq!(run_example(&[file], "").unwrap(), census);
    assert_eq!(run_example(&[], &nested(1000)).unwrap(), census);

    for (arguments, input, start) in [
        (&["-"][..], "[1 2]", "parse: standard input:1:4: expected"),
        (&["missing.json"], "", "parse: missing.json: "),
        (&["two", "files"], "", "parse: usage: "),
    ] {
        let error = run_example(arguments, input).unwrap_err();
        assert!(error.starts_with(start) && error.lines().count() == 1, "{error}");
    }
}
