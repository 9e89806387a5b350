//! The workloads, a topic a file. Each file lists its rows first.

mod blocking;
mod cancelling;
mod combinators;
mod context;
mod depth;
mod evaluator;
mod executors;
mod forks;
mod frames;
mod idle;
mod nesting;
mod recursion;
mod results;
mod scheduling;
mod scopes;
mod shapes;
mod stacked;

use crate::Row;

/// Every row, in the order of the tables.
pub fn rows() -> Vec<Row> {
    let topics = [
        recursion::rows,
        evaluator::rows,
        nesting::rows,
        scheduling::rows,
        forks::rows,
        blocking::rows,
        combinators::rows,
        idle::rows,
        depth::rows,
        frames::rows,
        shapes::rows,
        results::rows,
        context::rows,
        cancelling::rows,
        scopes::rows,
        executors::rows,
    ];
    let mut rows: Vec<Row> = topics.iter().flat_map(|topic| topic()).collect();
    rows.sort_by_key(|row| row.group as u8);
    rows
}
