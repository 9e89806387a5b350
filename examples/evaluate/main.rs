//! Evaluates a very deep expression, and counts primes in parallel, on a pool.
//!
//! ```text
//! cargo run --release --example evaluate
//! cargo run --release --example evaluate -- 10000000 5000000 4
//! ```

mod expression;
mod primes;

use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use cotask::{CpuThreadPool, Task, blocking_wait};
use expression::{Expression, MODULUS};

const USAGE: &str = "usage: evaluate [DEPTH [PRIMES_BELOW [THREADS]]]";

/// A size on the command line. The limits keep a slip of the finger from exhausting the machine.
struct Size {
    name: &'static str,
    least: usize,
    most: usize,
}

const DEPTH: Size = Size { name: "DEPTH", least: 0, most: 20_000_000 };
const PRIMES_BELOW: Size = Size { name: "PRIMES_BELOW", least: 0, most: 1_000_000_000 };
const THREADS: Size = Size { name: "THREADS", least: 1, most: 1024 };

impl Size {
    fn parse(&self, argument: Option<&OsString>) -> Result<Option<usize>, String> {
        let Self { name, least, most } = *self;
        let parse = |text: &OsString| {
            let number = text.to_str().and_then(|text| text.replace('_', "").parse().ok());
            number.filter(|number| (least..=most).contains(number)).ok_or_else(|| {
                format!("{name} must be a whole number from {least} to {most}, not {text:?}")
            })
        };
        argument.map(parse).transpose()
    }
}

fn timed<T: Send + 'static>(task: Task<T>, pool: &CpuThreadPool) -> (T, Duration) {
    let began = Instant::now();
    (blocking_wait(task.schedule_on(pool)), began.elapsed())
}

fn run(arguments: &[OsString], out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    if arguments.iter().any(|argument| argument == "-h" || argument == "--help") {
        return Ok(writeln!(out, "{USAGE}")?);
    } else if arguments.len() > 3 {
        return Err(USAGE.into());
    }
    let depth = DEPTH.parse(arguments.first())?.unwrap_or(1_000_000);
    let limit = PRIMES_BELOW.parse(arguments.get(1))?.unwrap_or(2_000_000);
    let pool = match THREADS.parse(arguments.get(2))? {
        Some(threads) => CpuThreadPool::builder().threads(threads).build()?,
        None => CpuThreadPool::builder().build()?,
    };

    let (value, time) = timed(Expression::nested(depth).evaluate(), &pool);
    writeln!(out, "an expression nested {depth} deep = {value} (mod {MODULUS}), in {time:.1?}")?;

    for pool in [CpuThreadPool::builder().threads(1).build()?, pool] {
        let (count, time) = timed(primes::count(0..limit as u64, pool.executor()), &pool);
        let threads = pool.stats().threads;
        writeln!(out, "primes below {limit} = {count}, in {time:.1?} on a pool of {threads}")?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&Vec::from_iter(env::args_os().skip(1)), &mut io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("evaluate: {error}");
            ExitCode::FAILURE
        }
    }
}
