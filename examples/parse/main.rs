//! Checks a JSON document and prints its size. However deeply it nests, the stack stays flat.
//!
//! ```text
//! cargo run --release --example parse -- document.json
//! python3 -c 'print("[" * 10**6 + "]" * 10**6)' | cargo run --release --example parse
//! ```

mod json;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use cotask::blocking_wait;
use json::{Listener, Parser};

const USAGE: &str = "usage: parse [FILE]  (reads standard input if FILE is - or absent)";

#[derive(Default)]
struct Census {
    containers: usize,
    scalars: usize,
    deepest: usize,
}

impl Listener for Census {
    type Open = ();

    fn open(&mut self, depth: usize) {
        self.deepest = self.deepest.max(depth);
    }

    fn close(&mut self, (): ()) {
        self.containers += 1;
    }

    fn scalar(&mut self) {
        self.scalars += 1;
    }
}

fn run(arguments: &[OsString]) -> Result<String, String> {
    let standard_input = || ("standard input".to_owned(), io::read_to_string(io::stdin()));
    let (source, text) = match arguments {
        [] => standard_input(),
        [dash] if dash == "-" => standard_input(),
        [help] if help == "-h" || help == "--help" => return Ok(USAGE.to_owned()),
        [path] => (Path::new(path).display().to_string(), fs::read_to_string(path)),
        _ => return Err(USAGE.to_owned()),
    };
    let text = text.map_err(|error| format!("{source}: {error}"))?;

    let mut census = Census::default();
    blocking_wait(Parser::new(&text, &mut census).document())
        .map_err(|error| format!("{source}:{error}"))?;
    let Census { containers, scalars, deepest } = census;
    Ok(format!("arrays and objects: {containers}, other values: {scalars}, depth: {deepest}"))
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let print = |report| writeln!(io::stdout(), "{report}").map_err(|error| error.to_string());
    match run(&arguments).and_then(print) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("parse: {message}");
            ExitCode::FAILURE
        }
    }
}
