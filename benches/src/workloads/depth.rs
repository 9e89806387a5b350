//! The cost of a call by where it is made: beneath other tasks, or near the end of the stack.

use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;

use crate::Group::Awaiting;
use crate::probe::in_turns;
use crate::runtimes::{Nest, on_nests};
use crate::tasks::{ready_task, sum_below, sum_each};
use crate::{Probe, Row, Unit};

const CALLS: u64 = 20_000;
/// Past the place where an await first takes the slow path.
const DEEPEST: u64 = 200;

const STACK: usize = 4 << 20;
/// The stack that is left at the call, in KiB. Somewhere in this range a task moves to a new one.
const HEADROOMS: [usize; 8] = [2048, 1024, 512, 256, 128, 64, 32, 16];

pub fn rows() -> Vec<Row> {
    let spreads = [
        on_nests!(
            Awaiting.row("depth_spread", "slowest call over fastest, depths 0 to 200"),
            depth_spread()
        ),
        on_nests!(
            Awaiting.row("stack_spread", "the same, with 2 MiB to 16 KiB of stack left"),
            stack_spread()
        ),
    ];
    spreads.map(|row| row.unit(Unit::Factor)).into()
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
