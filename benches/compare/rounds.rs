//! Taking the measurements.
//!
//! Each has a process of its own, so that none inherits another's heap or threads. A row's
//! entrants run back to back, because the latency between cores can change within a minute and
//! moves every threaded figure when it does.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cotask_benches::{Group, Role, Row};

use crate::outcome::{Outcome, Series};

/// Who takes part.
pub enum Field {
    CotaskOnly,
    Everyone { folly: Option<Folly> },
}

impl Field {
    pub fn everyone(rows: &[&Row]) -> Result<Self> {
        let installed = env::var_os("FOLLY_PREFIX").is_some_and(|prefix| !prefix.is_empty());
        let needed = rows.iter().any(|row| row.group == Group::Headline);
        let folly = (installed && needed).then(Folly::build).transpose()?;
        Ok(Self::Everyone { folly })
    }

    /// For each entrant of `row`, an empty series and the command that prints a figure for it.
    fn line_up(&self, row: &Row) -> Result<Vec<(Series, Command)>> {
        let mut lanes = Vec::new();
        for entrant in &row.entrants {
            if entrant.role == Role::Cotask || matches!(self, Self::Everyone { .. }) {
                let mut command = Command::new(env::current_exe()?);
                command.args(["--in-process", &format!("{}/{}", row.name, entrant.name)]);
                lanes.push((Series::new(entrant.name, entrant.role), command));
            }
        }
        if let Self::Everyone { folly: Some(folly) } = self {
            lanes.extend(folly.line_up(row));
        }
        Ok(lanes)
    }
}

/// The C++ program, and the `row/entrant` paths that it can run.
pub struct Folly {
    program: PathBuf,
    paths: String,
}

impl Folly {
    fn build() -> Result<Self> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("folly/build.sh");
        let program = PathBuf::from(output(&mut Command::new(script))?);
        let paths = output(&mut Command::new(&program))?;
        Ok(Self { program, paths })
    }

    fn line_up(&self, row: &Row) -> impl Iterator<Item = (Series, Command)> {
        self.paths.lines().filter_map(|path| {
            let name = path.strip_prefix(&row.name)?.strip_prefix('/')?;
            let mut command = Command::new(&self.program);
            command.arg(path);
            Some((Series::new(name, Role::Folly), command))
        })
    }
}

pub fn run<'a>(
    rows: &[&'a Row],
    field: &Field,
    rounds: usize,
    verbose: bool,
) -> Result<Vec<Outcome<'a>>> {
    let line_ups = rows.iter().map(|row| field.line_up(row));
    let mut line_ups = line_ups.collect::<Result<Vec<_>>>()?;
    for round in 0..rounds {
        eprintln!("round {} of {rounds}", round + 1);
        for (row, lanes) in rows.iter().zip(&mut line_ups) {
            // Nobody always goes first.
            let count = lanes.len();
            for turn in 0..count {
                let (series, command) = &mut lanes[(round + turn) % count];
                let figure: f64 = output(command)?.parse()?;
                if verbose {
                    eprintln!("  {}/{}: {figure:.2}", row.name, series.name);
                }
                series.figures.push(figure);
            }
        }
    }
    let outcomes = rows.iter().zip(line_ups).map(|(row, lanes)| Outcome {
        row,
        series: lanes.into_iter().map(|(series, _)| series).collect(),
    });
    Ok(outcomes.collect())
}

/// What `command` prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", output.status);
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
