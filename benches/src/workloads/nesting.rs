//! Tasks that await tasks.

use std::hint::black_box;

use super::stacked;
use crate::Group::{Headline, Large};
use crate::probe::{peak_resident_bytes, resident_bytes};
use crate::runtimes::{Boxes, Cotask, Nest, Pool, Sendable, TaskOn, Tasks, Tokio, WORKERS};
use crate::runtimes::{on_nests, on_pools};
use crate::tasks::{fibonacci, loop_here, ready_task, sum_below, yield_times};
use crate::{Probe, Row, Unit};

pub const CALLS: u64 = 2_000_000;

/// What boxed futures need in order to go deep at all.
const HUGE_STACK: usize = 1 << 30;
/// The others run on a new thread too, because malloc is faster in a process that has only one.
const USUAL_STACK: usize = 2 << 20;

pub fn rows() -> Vec<Row> {
    vec![
        on_nests!(Headline.row("call", "await a ready child"), call())
            .peer("reblessive", || time_calls(stacked::owned::calls))
            .lead(2.0),
        on_nests!(Headline.row("fib", "a call in tree recursion"), fib())
            .peer("reblessive", || time_fib(stacked::owned::fib))
            .lead(2.0),
        deep(Headline.row("deep_100k", "a level of recursion 100,000 deep"), |sum| {
            time_levels(100_000, sum)
        })
        .lead(2.0),
        deep(Headline.row("deep_1m", "a level of recursion a million deep"), |sum| {
            time_levels(1_000_000, sum)
        })
        .lead(2.0),
        deep(Large.row("deep_10m", "a level of ten million, on fresh memory"), |sum| {
            Probe::reading(time_cold_levels(10_000_000, sum).run())
        }),
        deep(Headline.row("deep_mem", "memory for a level of recursion"), weigh_levels)
            .unit(Unit::Bytes)
            .lead(1.5),
        on_pools!(Headline.row("resume", "a yield 1,000 deep"), resume(1_000))
            .peer("reblessive", || resume_stacked(1_000))
            .lead(2.0),
        // Boxed futures take time in proportion to the depth, so they are out of this race.
        Large
            .row("resume_10k", "a yield 10,000 deep")
            .cotask(|| resume::<Cotask>(10_000))
            .peer("reblessive", || resume_stacked(10_000)),
    ]
}

/// Adds `1..=n` up, with a level for each term.
pub type Sum = Box<dyn FnMut(u64) -> u64>;

/// Enters cotask, boxed futures under the name `boxed`, and reblessive, each on the stack it needs.
pub fn on_stacks(
    row: Row,
    boxed: &'static str,
    [ours, boxes, stacked]: [fn() -> Sum; 3],
    probe: impl Fn(Sum) -> Probe + Copy + Send + Sync + 'static,
) -> Row {
    let on = |stack, sum: fn() -> Sum| move || Probe::on_stack(stack, move || probe(sum()));
    row.cotask(on(USUAL_STACK, ours))
        .peer(boxed, on(HUGE_STACK, boxes))
        .peer("reblessive", on(USUAL_STACK, stacked))
}

fn deep(row: Row, probe: fn(Sum) -> Probe) -> Row {
    let sums: [fn() -> Sum; 3] = [
        || Box::new(sum::<Tasks>),
        || Box::new(sum::<Boxes>),
        || Box::new(stacked::owned::summer()),
    ];
    on_stacks(row, "Box::pin", sums, probe)
}

/// Times `calls(n)`, which awaits `n` ready children and adds their results up.
pub fn time_calls(calls: fn(u64) -> u64) -> Probe {
    Probe::timed(CALLS, sum_below(CALLS), move || calls(black_box(CALLS)))
}

pub fn time_fib(fib: fn(u64) -> u64) -> Probe {
    const N: u64 = 27;
    let (value, calls) = fibonacci(N);
    Probe::timed(calls, value, move || fib(black_box(N)))
}

/// The first three runs are spent: reblessive takes that many to reach its full speed.
pub fn time_levels(depth: u64, sum: Sum) -> Probe {
    let mut probe = time_cold_levels(depth, sum);
    for _ in 0..3 {
        probe.run();
    }
    probe
}

fn time_cold_levels(depth: u64, mut sum: Sum) -> Probe {
    Probe::timed(depth, sum_below(depth + 1), move || sum(black_box(depth)))
}

fn weigh_levels(mut sum: Sum) -> Probe {
    const DEPTH: u64 = 1_000_000;
    sum(1);
    let before = resident_bytes();
    assert_eq!(sum(black_box(DEPTH)), sum_below(DEPTH + 1));
    Probe::reading((peak_resident_bytes() - before) / DEPTH as f64)
}

fn call<N: Nest>() -> Probe {
    loop_here::<N, _>(CALLS, ready_task::<N>)
}

fn fib<N: Nest>() -> Probe {
    #[inline(never)]
    fn task<N: Nest>(n: u64) -> N::Task<u64> {
        N::task(async move {
            if n < 2 {
                return n;
            }
            task::<N>(n - 1).await + task::<N>(n - 2).await
        })
    }
    time_fib(|n| N::block_on(task::<N>(n)))
}

fn sum<N: Nest>(n: u64) -> u64 {
    #[inline(never)]
    fn task<N: Nest>(n: u64) -> N::Task<u64> {
        N::task(async move { if n == 0 { 0 } else { n + task::<N>(n - 1).await } })
    }
    N::block_on(task::<N>(n))
}

fn resume<P: Pool>(depth: u64) -> Probe {
    #[inline(never)]
    fn chain<P: Pool>(depth: u64, yields: u64) -> TaskOn<P> {
        P::Nest::task(async move {
            match depth {
                0 => yield_times::<P>(yields).await,
                _ => 1 + chain::<P>(depth - 1, yields).await,
            }
        })
    }
    time_resumes(P::start(WORKERS), depth, chain::<P>)
}

fn resume_stacked(depth: u64) -> Probe {
    time_resumes(Tokio::start(WORKERS), depth, stacked::chain)
}

fn time_resumes<F: Sendable>(
    pool: &'static impl Pool,
    depth: u64,
    chain: fn(u64, u64) -> F,
) -> Probe {
    const YIELDS: u64 = 20_000;
    Probe::timed(YIELDS, depth + YIELDS, move || pool.run(chain(black_box(depth), YIELDS)))
}
