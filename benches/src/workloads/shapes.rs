//! Programs shaped like real ones.

use std::hint::black_box;
use std::iter;

use tokio::sync::mpsc;

use crate::Group::Shapes;
use crate::probe::in_turns;
use crate::runtimes::{Nest, Pool, WORKERS, on_nests, on_pools};
use crate::tasks::{spawn_all, sum_all, sum_below};
use crate::{Goal, Probe, Row, Unit};

pub fn rows() -> Vec<Row> {
    vec![
        on_nests!(Shapes.row("queens", "a placement in ten queens, awaited"), queens()),
        on_pools!(
            Shapes.row("queens_parallel", "a placement in ten queens, spawned"),
            parallel_queens()
        ),
        on_pools!(Shapes.row("skewed_tree", "a leaf of a tree that splits 1 to 15"), skewed_tree()),
        on_pools!(Shapes.row("fan_out_wide", "a task among 50,000 siblings"), fan_out(50_000, 1)),
        on_pools!(
            Shapes.row("fan_out_nested", "a leaf beneath five levels of ten"),
            fan_out(10, 5)
        ),
        on_pools!(Shapes.row("ping_pong", "a round trip through two channels"), ping_pong()),
        on_pools!(Shapes.row("speed_up", "a coarse task on two workers against one"), speed_up())
            .unit(Unit::Factor)
            .goal(Goal::AtLeast(1.9)),
    ]
}

/// The squares of the next row that the queens so far attack, a bit each.
#[derive(Clone, Copy, Default)]
struct Board {
    columns: u16,
    left: u16,
    right: u16,
}

impl Board {
    const FULL: u16 = (1 << 10) - 1;
    const SOLUTIONS: u64 = 724;

    fn is_solved(self) -> bool {
        self.columns == Self::FULL
    }

    fn successors(self) -> impl Iterator<Item = Self> {
        let mut free = Self::FULL & !(self.columns | self.left | self.right);
        iter::from_fn(move || {
            let queen = free & free.wrapping_neg();
            free ^= queen;
            (queen != 0).then_some(Self {
                columns: self.columns | queen,
                left: (self.left | queen) << 1,
                right: (self.right | queen) >> 1,
            })
        })
    }

    fn placements(self) -> u64 {
        1 + self.successors().map(Self::placements).sum::<u64>()
    }

    fn time(solve: impl Fn(Self) -> u64 + 'static) -> Probe {
        let empty = Self::default();
        Probe::timed(empty.placements(), Self::SOLUTIONS, move || solve(black_box(empty)))
    }
}

fn queens<N: Nest>() -> Probe {
    #[inline(never)]
    fn solve<N: Nest>(board: Board) -> N::Task<u64> {
        N::task(async move {
            let mut solutions = u64::from(board.is_solved());
            for next in board.successors() {
                solutions += solve::<N>(next).await;
            }
            solutions
        })
    }
    Board::time(|board| N::block_on(solve::<N>(board)))
}

fn parallel_queens<P: Pool>() -> Probe {
    #[inline(never)]
    fn solve<P: Pool>(pool: &'static P, board: Board) -> P::Handle {
        pool.spawn(async move {
            let children = board.successors().map(|next| solve(pool, next)).collect();
            u64::from(board.is_solved()) + sum_all(children).await
        })
    }
    let pool = P::start(WORKERS);
    Board::time(|board| pool.block_on(solve(pool, board)))
}

/// Arithmetic that the compiler cannot shorten: a few cycles for each step.
fn churn(seed: u64, steps: u64) -> u64 {
    let step = |x: u64, _| (x ^ (x >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (0..black_box(steps)).fold(seed + 1, step) >> 32
}

/// A leaf does about as much work as a spawn costs.
fn leaf(index: u64) -> u64 {
    churn(index, 64)
}

fn time_leaves<P: Pool>(count: u64, root: impl Fn(&'static P) -> P::Handle + 'static) -> Probe {
    let pool = P::start(WORKERS);
    Probe::timed(count, (0..count).map(leaf).sum(), move || pool.block_on(root(pool)))
}

fn skewed_tree<P: Pool>() -> Probe {
    const LEAVES: u64 = 30_000;
    #[inline(never)]
    fn node<P: Pool>(pool: &'static P, first: u64, leaves: u64) -> P::Handle {
        pool.spawn(async move {
            if leaves == 1 {
                return leaf(first);
            }
            let few = leaves.div_ceil(16);
            let small = node(pool, first, few);
            let large = node(pool, first + few, leaves - few);
            small.await + large.await
        })
    }
    time_leaves::<P>(LEAVES, |pool| node(pool, 0, LEAVES))
}

fn fan_out<P: Pool>(width: u64, levels: u32) -> Probe {
    #[inline(never)]
    fn node<P: Pool>(pool: &'static P, index: u64, width: u64, levels: u32) -> P::Handle {
        pool.spawn(async move {
            if levels == 0 {
                return leaf(index);
            }
            let child = |i| node(pool, index * width + i, width, levels - 1);
            sum_all((0..width).map(child).collect()).await
        })
    }
    time_leaves::<P>(width.pow(levels), move |pool| node(pool, 0, width, levels))
}

/// tokio's channels work on any runtime, so only the scheduler differs.
fn ping_pong<P: Pool>() -> Probe {
    const TRIPS: u64 = 10_000;
    let pool = P::start(WORKERS);
    Probe::timed(TRIPS, sum_below(TRIPS) + TRIPS, move || {
        let (ping, mut pings) = mpsc::unbounded_channel();
        let (pong, mut pongs) = mpsc::unbounded_channel();
        let echo = pool.spawn(async move {
            let mut echoed = 0;
            while let Some(ball) = pings.recv().await {
                pong.send(ball).expect("the server waits");
                echoed += 1;
            }
            echoed
        });
        pool.run(async move {
            let mut sum = 0;
            for ball in 0..TRIPS {
                ping.send(ball).expect("the echo waits");
                sum += pongs.recv().await.expect("the echo answers");
            }
            drop(ping);
            sum + echo.await
        })
    })
}

fn speed_up<P: Pool>() -> Probe {
    const TASKS: u64 = 64;
    let work = |index| churn(index, 250_000);
    let expected = (0..TASKS).map(work).sum();
    let mut pools = [1, 2].map(P::start).map(|pool| {
        Probe::timed(TASKS, expected, move || {
            let start = move || spawn_all(pool, TASKS, |i| async move { work(i) });
            pool.run(async move { sum_all(start()).await })
        })
    });
    let times = in_turns(&mut pools, 5);
    Probe::reading(times[0] / times[1])
}
