//! Small tasks and loops that several workloads share.
//!
//! Whatever makes a task is `#[inline(never)]`, for every runtime alike, so that the compiler
//! cannot fold a child into its parent.

use std::hint::black_box;

use crate::Probe;
use crate::runtimes::{Nest, Pool, Sendable, TaskOn};

pub const fn sum_below(n: u64) -> u64 {
    n * (n - 1) / 2
}

/// A plain future, for spawning, which erases the type anyway.
#[inline(never)]
pub async fn ready(value: u64) -> u64 {
    value
}

#[inline(never)]
pub fn ready_task<N: Nest>(value: u64) -> N::Task<u64> {
    // Hides the vtable, so that the caller cannot devirtualise the poll.
    black_box(N::task(async move { value }))
}

#[inline(never)]
pub fn yield_once<P: Pool>(value: u64) -> TaskOn<P> {
    P::Nest::task(async move {
        P::yield_now().await;
        value
    })
}

#[inline(never)]
pub async fn yield_times<P: Pool>(times: u64) -> u64 {
    let mut done = 0;
    while done < times {
        P::yield_now().await;
        done += 1;
    }
    done
}

/// Awaits `make(0)` to `make(count - 1)`, one after another, and adds their results up.
pub async fn sum_each<F: Future<Output = u64>>(count: u64, make: impl Fn(u64) -> F) -> u64 {
    let mut sum = 0;
    for i in 0..count {
        sum += make(black_box(i)).await;
    }
    sum
}

pub async fn sum_all(futures: Vec<impl Future<Output = u64>>) -> u64 {
    let mut sum = 0;
    for future in futures {
        sum += future.await;
    }
    sum
}

pub fn spawn_all<P: Pool, F: Sendable>(
    pool: &P,
    count: u64,
    make: impl Fn(u64) -> F,
) -> Vec<P::Handle> {
    (0..count).map(|i| pool.spawn(make(black_box(i)))).collect()
}

/// Times a loop on the calling thread that awaits `make(i)`, which must give `i`.
pub fn loop_here<N: Nest, F: Future<Output = u64>>(
    count: u64,
    make: impl Fn(u64) -> F + Copy + 'static,
) -> Probe {
    Probe::timed(count, sum_below(count), move || N::block_on(sum_each(black_box(count), make)))
}

/// Times a loop in one task on `pool` that awaits `make(i)`, which must give `i`.
pub fn loop_on<P: Pool, F: Sendable>(
    pool: &'static P,
    count: u64,
    make: impl Fn(u64) -> F + Copy + Send + 'static,
) -> Probe {
    Probe::timed(count, sum_below(count), move || pool.run(sum_each(count, make)))
}

/// Times a loop of plain calls to `step(i)`, which must give `i`.
pub fn plain_loop(count: u64, step: impl Fn(u64) -> u64 + 'static) -> Probe {
    Probe::timed(count, sum_below(count), move || (0..count).map(|i| step(black_box(i))).sum())
}

/// The `n`th Fibonacci number, and the calls that the doubly recursive definition makes for it.
pub fn fibonacci(n: u64) -> (u64, u64) {
    let (value, next) = (0..n).fold((0, 1), |(a, b), _| (b, a + b));
    (value, 2 * next - 1)
}
