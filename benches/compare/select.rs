//! Finding rows and entrants by the names on the command line.

use anyhow::{Context, Result, bail, ensure};
use cotask_benches::{Entrant, Group, Row};

/// The rows that match any filter, in table order.
pub fn rows<'a>(all: &'a [Row], filters: &[String]) -> Result<Vec<&'a Row>> {
    for filter in filters {
        let known = all.iter().any(|row| matches(row, filter));
        ensure!(known, "no row or group matches `{filter}`: see --list");
    }
    let wanted = |row: &&Row| filters.iter().any(|filter| matches(row, filter));
    Ok(all.iter().filter(wanted).collect())
}

fn matches(row: &Row, filter: &str) -> bool {
    match (filter, filter.strip_suffix('*')) {
        ("all", _) => true,
        ("wide", _) => row.group != Group::Headline,
        (_, Some(prefix)) => row.name.starts_with(prefix),
        (name, None) => name == row.name || name == row.group.name(),
    }
}

/// A table is rewritten as a whole, so publishing a part of a group would lose its other rows.
pub fn require_whole_groups(all: &[Row], chosen: &[&Row]) -> Result<()> {
    for row in all {
        let in_part = chosen.iter().any(|other| other.group == row.group);
        if in_part && !chosen.iter().any(|other| other.name == row.name) {
            let group = row.group.name();
            bail!("--publish rewrites whole tables: select the group `{group}`");
        }
    }
    Ok(())
}

/// The entrant at `row/entrant`, or cotask at `row`.
pub fn entrant<'a>(all: &'a [Row], path: &str) -> Result<&'a Entrant> {
    let (row, name) = path.split_once('/').unwrap_or((path, "cotask"));
    all.iter()
        .filter(|candidate| candidate.name == row)
        .flat_map(|row| &row.entrants)
        .find(|entrant| entrant.name == name)
        .with_context(|| format!("no row `{row}` with an entrant `{name}`: see --list"))
}
