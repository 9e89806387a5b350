//! Runs cotask and its peers in turns, and prints how they compare.

mod chart;
mod outcome;
mod publish;
mod rounds;
mod select;
mod table;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use cotask_benches::{Row, median, rows};

use rounds::Field;

/// Runs cotask and its peers in turns, each measurement in a fresh process, and prints the median
/// of the paired ratios. Set FOLLY_PREFIX to a conda prefix with folly in it to run folly too.
#[derive(Parser)]
struct Options {
    /// Rows (`call`, `deep*`), groups (see --list), `wide` or `all`
    #[arg(default_value = "headline")]
    filters: Vec<String>,

    /// How often to measure each entrant
    #[arg(short, long, default_value = "5")]
    rounds: NonZeroUsize,

    /// Leave the peers out
    #[arg(short, long)]
    cotask_only: bool,

    /// Print every measurement as it is taken
    #[arg(short, long)]
    verbose: bool,

    /// Rewrite the groups' tables in docs/performance.md, and docs/chart.svg with the headline
    #[arg(long, conflicts_with = "cotask_only")]
    publish: bool,

    /// List the groups, rows and entrants
    #[arg(long, exclusive = true)]
    list: bool,

    /// Run one entrant (cotask unless named) in this process, as a profiler needs
    #[arg(long, value_name = "ROW[/ENTRANT]", conflicts_with_all = ["filters", "publish"])]
    in_process: Option<String>,

    /// Keep repeating it for this long
    #[arg(long, requires = "in_process")]
    seconds: Option<u32>,
}

fn main() -> ExitCode {
    match run(&Options::parse(), &rows()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options, rows: &[Row]) -> Result<()> {
    if options.list {
        list(rows)
    } else if let Some(path) = &options.in_process {
        run_in_process(rows, path, options.seconds.unwrap_or(0))
    } else {
        compare(options, rows)
    }
}

fn list(rows: &[Row]) -> Result<()> {
    let line = |row: &Row| {
        let names: Vec<_> = row.entrants.iter().map(|entrant| entrant.name).collect();
        let group = row.group.name();
        format!("{group:11} {:20} {}\n", row.name, names.join(" "))
    };
    let lines: String = rows.iter().map(line).collect();
    Ok(io::stdout().write_all(lines.as_bytes())?)
}

/// Prints the bare figure, which is how each measurement reaches the parent process.
fn run_in_process(rows: &[Row], path: &str, seconds: u32) -> Result<()> {
    let mut probe = select::entrant(rows, path)?.set_up();
    let end = Instant::now() + Duration::from_secs(seconds.into());
    let mut figures = vec![probe.measure()];
    while probe.repeats() && Instant::now() < end {
        figures.push(probe.run());
    }
    println!("{}", median(figures));
    Ok(())
}

fn compare(options: &Options, rows: &[Row]) -> Result<()> {
    ensure!(!cfg!(debug_assertions), "a debug build says nothing about speed: add --release");
    let chosen = select::rows(rows, &options.filters)?;
    if options.publish {
        select::require_whole_groups(rows, &chosen)?;
    }
    let field = match options.cotask_only {
        true => Field::CotaskOnly,
        false => Field::everyone(&chosen)?,
    };
    let outcomes = rounds::run(&chosen, &field, options.rounds.get(), options.verbose)?;

    let groups: Vec<_> = outcomes.chunk_by(|a, b| a.row.group == b.row.group).collect();
    for group in &groups {
        println!("## {}\n\n{}", group[0].row.group.name(), table::render_with_goals(group));
    }
    if options.publish {
        publish::write(&groups, options.rounds.get())?;
    }
    Ok(())
}
