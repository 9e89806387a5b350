//! Awaits that are not direct: `Task::new`, against `Box::pin`.

use std::hint::black_box;

use crate::Group::Awaiting;
use crate::runtimes::{Boxes, Nest, Tasks, on_nests};
use crate::tasks::{fibonacci, loop_here, ready_task, sum_below};
use crate::{Probe, Row};

pub const CALLS: u64 = 2_000_000;

/// What boxed futures need in order to go deep at all.
pub const HUGE_STACK: usize = 1 << 30;
/// The others run on a new thread too, because malloc is faster in a process that has only one.
pub const USUAL_STACK: usize = 2 << 20;

pub fn rows() -> Vec<Row> {
    let row = |name, about| Awaiting.row(name, format!("not direct: {about}"));
    let deep = |row: Row, depth| {
        let on = move |stack, sum: fn(u64) -> u64| {
            move || Probe::on_stack(stack, move || time_levels(depth, sum))
        };
        row.cotask(on(USUAL_STACK, sum::<Tasks>)).peer("Box::pin", on(HUGE_STACK, sum::<Boxes>))
    };
    vec![
        on_nests!(row("indirect_call", "await a ready child"), call()).lead(2.0),
        on_nests!(row("indirect_fib", "a call in tree recursion"), fib()).lead(2.0),
        deep(row("indirect_100k", "a level of 100,000"), 100_000),
        deep(row("indirect_1m", "a level of a million"), 1_000_000),
        on_nests!(row("indirect_wake", "a level that a wake passes, of 1,000"), wake(1_000)),
    ]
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

/// Times `sum(depth)`. The first three runs are spent: reblessive takes that many to reach its full
/// speed.
pub fn time_levels(depth: u64, mut sum: impl FnMut(u64) -> u64 + 'static) -> Probe {
    let mut probe = Probe::timed(depth, sum_below(depth + 1), move || sum(black_box(depth)));
    for _ in 0..3 {
        probe.run();
    }
    probe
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

fn wake<N: Nest>(depth: u64) -> Probe {
    const YIELDS: u64 = 2_000;
    #[inline(never)]
    fn task<N: Nest>(depth: u64) -> N::Task<u64> {
        N::task(async move {
            if depth > 0 {
                return 1 + task::<N>(depth - 1).await;
            }
            for _ in 0..YIELDS {
                futures_lite::future::yield_now().await;
            }
            0
        })
    }
    Probe::timed(depth * YIELDS, depth, move || N::block_on(task::<N>(black_box(depth))))
}
