//! The cost of a call by where it is made: beneath other tasks, or near the end of the stack.

use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;

use super::nesting::time_fib;
use crate::Group::{Depth, Sweep};
use crate::probe::in_turns;
use crate::runtimes::{Nest, on_nests};
use crate::tasks::{ready_task, sum_below, sum_each};
use crate::{Goal, Probe, Row, Unit};

const CALLS: u64 = 50_000;
const DEEPEST: u64 = 100;

const STACK: usize = 4 << 20;
/// The stack that is left at the call, in KiB. Somewhere in this range a task moves to a new one.
const HEADROOMS: [usize; 8] = [2048, 1024, 512, 256, 128, 64, 32, 16];

pub fn rows() -> Vec<Row> {
    let spreads = [
        on_nests!(
            Depth.row("depth_spread", "slowest call over fastest, depths 0 to 100"),
            depth_spread()
        ),
        on_nests!(
            Depth.row("stack_spread", "the same, with 2 MiB to 16 KiB of stack left"),
            stack_spread()
        ),
    ];
    let depths = (0..=DEEPEST).map(|depth| {
        let group = if matches!(depth, 1..=10) { Depth } else { Sweep };
        let row = group.row(format!("depth_{depth}"), format!("a call at depth {depth}"));
        on_nests!(row, at_depth(depth))
    });
    let spreads = spreads.map(|row| row.unit(Unit::Factor).goal(Goal::AtMost(2.5)));
    let tree = on_nests!(Depth.row("deep_fib", "a call in tree recursion, 100 deep"), deep_fib());
    spreads.into_iter().chain([tree]).chain(depths).collect()
}

fn calls<N: Nest>() -> impl Future<Output = u64> + Send {
    sum_each(black_box(CALLS), ready_task::<N>)
}

/// Calls that have `depth` tasks above them.
fn at_depth<N: Nest>(depth: u64) -> Probe {
    async fn beneath<N: Nest>(levels: u64) -> u64 {
        match levels {
            0 => calls::<N>().await,
            _ => level::<N>(levels - 1).await,
        }
    }
    #[inline(never)]
    fn level<N: Nest>(levels: u64) -> N::Task<u64> {
        N::task(beneath::<N>(levels))
    }
    Probe::timed(CALLS, sum_below(CALLS), move || N::block_on(beneath::<N>(depth)))
}

fn deep_fib<N: Nest>() -> Probe {
    #[inline(never)]
    fn fib<N: Nest>(above: u64, n: u64) -> N::Task<u64> {
        N::task(async move {
            match (above, n) {
                (1.., _) => fib::<N>(above - 1, n).await,
                (_, ..2) => n,
                _ => fib::<N>(0, n - 1).await + fib::<N>(0, n - 2).await,
            }
        })
    }
    time_fib(|n| N::block_on(fib::<N>(DEEPEST, n)))
}

/// Calls from a task that has itself used all but `kib` KiB of the stack, so that each one of
/// them meets the limit afresh.
fn with_headroom<N: Nest>(kib: usize) -> Probe {
    Probe::timed(CALLS, sum_below(CALLS), move || {
        N::block_on(N::task(async move {
            let mut calls = pin!(calls::<N>());
            poll_fn(|cx| descend(kib << 10, &mut || calls.as_mut().poll(cx))).await
        }))
    })
}

#[inline(never)]
fn descend<T>(headroom: usize, bottom: &mut dyn FnMut() -> T) -> T {
    if stacker::remaining_stack().expect("the stack's size is known") <= headroom {
        return bottom();
    }
    let ballast = std::mem::MaybeUninit::<[u8; 2048]>::uninit();
    let result = descend(headroom, bottom);
    black_box(&ballast);
    result
}

fn depth_spread<N: Nest>() -> Probe {
    spread((0..=DEEPEST).map(at_depth::<N>).collect())
}

fn stack_spread<N: Nest>() -> Probe {
    Probe::on_stack(STACK, || spread(HEADROOMS.map(with_headroom::<N>).into()))
}

fn spread(mut probes: Vec<Probe>) -> Probe {
    // The extremes of a hundred noisy figures lie apart even where the costs do not.
    let mut costs = in_turns(&mut probes, 31);
    costs.sort_by(f64::total_cmp);
    Probe::reading(costs[costs.len() - 1] / costs[0])
}
