//! What must not compile, and what the compiler says about it.
//!
//! In each file of `cases/`, a line that ends in `//~ text` must draw an error that contains the
//! text, and no other line may draw any. The file's twin is the same file without those lines, and
//! must compile without a warning, which shows that they are the only thing wrong. Unlike a
//! snapshot of the whole message, this outlasts changes to the compiler's notes and to the library
//! code that they quote.

mod dependents;
mod lints;
#[path = "../support/scratch.rs"]
mod scratch;

use std::fs;
use std::path::Path;

use scratch::{CHECKOUT, ScratchCrate};

const MARKER: &str = "//~";

struct Case {
    /// Where the scratch crate has it, and so how diagnostics refer to it.
    path: String,
    source: String,
}

impl Case {
    fn all() -> Vec<Self> {
        let files = fs::read_dir(Path::new(CHECKOUT).join("tests/compile_fail/cases")).unwrap();
        let read = |file: fs::DirEntry| Self {
            path: format!("src/bin/{}", file.file_name().display()),
            source: fs::read_to_string(file.path()).unwrap(),
        };
        files.map(Result::unwrap).map(read).collect()
    }

    /// How each expected diagnostic starts, and the text that it must contain.
    fn expected(&self) -> impl Iterator<Item = (String, &str)> {
        self.source.lines().zip(1..).filter_map(|(line, number)| {
            Some((format!("{}:{number}:", self.path), line.split_once(MARKER)?.1.trim()))
        })
    }

    fn twin(&self) -> String {
        self.source.split_inclusive('\n').filter(|line| !line.contains(MARKER)).collect()
    }
}

/// Checks each case's `source` as a program, and returns what the compiler said.
fn check(name: &str, cases: &[Case], source: fn(&Case) -> String) -> (bool, String) {
    let manifest = format!("edition = '2024'\n[dependencies]\ncotask.path = '{CHECKOUT}'");
    let scratch = ScratchCrate::new(name, &manifest);
    for case in cases {
        scratch.write(&case.path, &source(case));
    }
    let output = scratch.cargo("check", &["--bins", "--keep-going"]);
    (output.status.success(), String::from_utf8(output.stderr).unwrap().replace("\\bin\\", "/bin/"))
}

#[test]
fn marked_lines_fail_for_the_stated_reason() {
    let cases = Case::all();
    let (_, report) = check("misuses", &cases, |case| case.source.clone());
    let errors: Vec<_> = report.lines().filter(|line| line.contains(": error")).collect();

    for case in &cases {
        assert!(case.expected().next().is_some(), "{} marks no line", case.path);
        for (place, text) in case.expected() {
            let found =
                errors.iter().any(|error| error.starts_with(&place) && error.contains(text));
            assert!(found, "no error at {place} says \"{text}\":\n{report}");
        }
    }
    for error in errors {
        let mut expected = cases.iter().flat_map(Case::expected);
        assert!(expected.any(|(place, _)| error.starts_with(&place)), "unexpected: {error}");
    }
}

#[test]
fn without_the_marked_lines_every_case_compiles() {
    let (compiled, report) = check("twins", &Case::all(), Case::twin);
    assert!(compiled && report.is_empty(), "{report}");
}
