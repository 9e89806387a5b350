//! A group's outcomes as a Markdown table.

use cotask_benches::{Goal, Role, Unit};

use crate::outcome::{Outcome, Series};

/// A heading, and how to fill a cell beneath it. A column with no cells is left out.
type Column = (&'static str, fn(&Outcome) -> Option<String>);

const COLUMNS: [Column; 7] = [
    ("row", |o| Some(format!("`{}`", o.row.name))),
    ("measures", |o| Some(o.row.about.clone())),
    ("cotask", |o| Some(figure(o, o.cotask()))),
    ("best Rust peer", |o| Some(named(o, o.best(Role::Peer)?))),
    ("folly", |o| Some(figure(o, o.best(Role::Folly)?))),
    ("ratio", |o| Some(ratio(o.lead()?))),
    ("for reference", references),
];

/// For those who work on cotask. The manual leaves them out.
const GOAL_COLUMNS: [Column; 2] = [
    ("goal", |o| Some(goal(o))),
    ("met", |o| Some(if o.met()? { "yes" } else { "**no**" }.into())),
];

pub fn render(outcomes: &[Outcome]) -> String {
    render_columns(&COLUMNS, outcomes)
}

pub fn render_with_goals(outcomes: &[Outcome]) -> String {
    render_columns(&[&COLUMNS[..], &GOAL_COLUMNS].concat(), outcomes)
}

fn render_columns(columns: &[Column], outcomes: &[Outcome]) -> String {
    let columns: Vec<_> = columns.iter().filter_map(|c| fill(c, outcomes)).collect();
    let line = |index: usize| {
        let cells: Vec<&str> = columns.iter().map(|cells| &*cells[index]).collect();
        format!("| {} |\n", cells.join(" | "))
    };
    (0..columns[0].len()).map(line).collect()
}

/// The heading, the rule and the cells, padded to one width.
fn fill((heading, cell): &Column, outcomes: &[Outcome]) -> Option<Vec<String>> {
    let cells: Vec<_> = outcomes.iter().map(cell).collect();
    let widest = cells.iter().flatten().map(|c| c.chars().count()).max()?;
    let width = widest.max(heading.len());
    let mut lines = vec![heading.to_string(), "-".repeat(width)];
    lines.extend(cells.into_iter().map(Option::unwrap_or_default));
    Some(lines.iter().map(|text| format!("{text:width$}")).collect())
}

/// Rounded down, so that a near miss never reads as the goal.
pub fn ratio(lead: f64) -> String {
    let decimals = if lead < 10.0 { 2 } else { 1 };
    let scale = 10_f64.powi(decimals as i32);
    format!("{:.decimals$}x", (lead * scale).floor() / scale)
}

fn goal(outcome: &Outcome) -> String {
    let unit = suffix(outcome.row.unit);
    match outcome.row.goal {
        Goal::Lead(factor) => format!("{factor}x"),
        Goal::AtMost(limit) => format!("cotask ≤ {limit}{unit}"),
        Goal::AtLeast(limit) => format!("cotask ≥ {limit}{unit}"),
    }
}

fn references(outcome: &Outcome) -> Option<String> {
    let references = outcome.in_role(Role::Reference);
    let cells = references.map(|series| named(outcome, series));
    cells.reduce(|all, next| format!("{all}, {next}"))
}

fn named(outcome: &Outcome, series: &Series) -> String {
    format!("{} {}", figure(outcome, series), series.name)
}

/// Three significant digits, or the whole number.
fn figure(outcome: &Outcome, series: &Series) -> String {
    let figure = series.figure();
    let decimals = match figure {
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{figure:.decimals$}{}", suffix(outcome.row.unit))
}

fn suffix(unit: Unit) -> &'static str {
    match unit {
        Unit::Nanoseconds => " ns",
        Unit::Bytes => " B",
        Unit::PercentOfCore => "% of a core",
        Unit::Factor => "x",
    }
}
