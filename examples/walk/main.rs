//! Hashes every file under a directory, in parallel, into a manifest that `sha256sum -c` can check.
//!
//! ```text
//! cargo run --release --example walk -- --jobs 4 --deadline 30 /usr/include include.sha256
//! ```
//!
//! An unreadable file or the deadline cancels the rest, and leaves no half-written manifest.

mod manifest;

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use cotask::{CpuThreadPool, blocking_wait};
use manifest::{Options, Progress, write_manifest};

const USAGE: &str = "usage: walk [--jobs COUNT] [--deadline SECONDS] DIRECTORY MANIFEST";

fn parse_arguments() -> Result<Options, &'static str> {
    let mut jobs = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let (mut deadline, mut paths) = (Duration::MAX, Vec::new());
    let mut arguments = env::args_os().skip(1);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next()?.into_string().ok();
        if argument == "--jobs" {
            jobs = value()
                .and_then(|count| count.parse().ok())
                .ok_or("--jobs needs a count above 0")?;
        } else if argument == "--deadline" {
            let seconds = value().and_then(|seconds| seconds.parse().ok());
            let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            deadline = limit.ok_or("--deadline needs a number of seconds")?;
        } else if argument.as_encoded_bytes().starts_with(b"--") {
            return Err("unknown option");
        } else {
            paths.push(PathBuf::from(argument));
        }
    }
    let [directory, manifest] = paths.try_into().map_err(|_| "expected two paths")?;
    Ok(Options { directory, manifest, jobs, deadline })
}

fn main() -> ExitCode {
    let options = match parse_arguments() {
        Ok(options) => options,
        Err(problem) => {
            eprintln!("walk: {problem}\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    // On a terminal, each line takes the place of the last.
    let end = if io::stderr().is_terminal() { '\r' } else { '\n' };
    let show = move |progress: &Progress| eprint!("{progress}{end}");

    let pool = CpuThreadPool::default();
    let result = blocking_wait(write_manifest(options, pool.executor(), show));
    if end == '\r' {
        eprintln!();
    }
    result.map_or_else(
        |error| {
            eprintln!("walk: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
