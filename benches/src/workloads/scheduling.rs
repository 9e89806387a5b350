//! Starting, yielding and moving tasks on pools.

use std::hint::black_box;

use crate::Group::{Headline, Large, Shapes};
use crate::runtimes::on_pools;
use crate::runtimes::{AsyncExecutor, Cotask, Futures, Nest, Pool, StaticExecutor, TaskOn};
use crate::runtimes::{Tokio, WORKERS};
use crate::tasks::{
    fibonacci, loop_on, ready, spawn_all, sum_all, sum_below, sum_each, yield_times,
};
use crate::{Probe, Row};

pub const SPAWNS: u64 = 100_000;
pub const ROUND_TRIPS: u64 = 20_000;

/// More workers than the cores that the benchmarks are meant for.
pub const CROWD: usize = 16;

pub fn rows() -> Vec<Row> {
    vec![
        on_pools!(
            Headline.row("spawn", "start and await a task, from a worker"),
            spawn(WORKERS, SPAWNS)
        )
        .reference("StaticExecutor", || spawn::<StaticExecutor>(WORKERS, SPAWNS))
        .lead(2.0),
        on_pools!(
            Headline.row("spawn_outside", "start and await a task, from outside"),
            spawn_outside()
        )
        .reference("StaticExecutor", spawn_outside::<StaticExecutor>)
        .lead(2.0),
        on_pools!(
            Headline.row("forkjoin", "a call in parallel tree recursion"),
            fork_join(WORKERS, 22)
        )
        .reference("StaticExecutor", || fork_join::<StaticExecutor>(WORKERS, 22))
        .reference("rayon", || fork_join_rayon(22))
        .lead(3.0),
        yielding(Headline.row("yield", "a yield among 100 tasks"), 100)
            .reference("futures", || yields::<Futures>(100))
            .lead(2.0),
        on_pools!(Headline.row("hop", "a hop to another pool and back"), hop()).lead(5.0),
        on_pools!(Shapes.row("crowded_spawn", "`spawn` on 16 workers"), spawn(CROWD, SPAWNS)),
        on_pools!(Shapes.row("crowded_forkjoin", "`forkjoin` on 16 workers"), fork_join(CROWD, 22)),
        on_pools!(Shapes.row("crowded_hop", "16 tasks hop between pools of 16"), crowded_hop()),
        on_pools!(
            Large.row("spawn_1m", "`spawn` with a million tasks"),
            spawn(WORKERS, 10 * SPAWNS)
        ),
        on_pools!(
            Large.row("forkjoin_27", "`forkjoin` with 635,621 calls"),
            fork_join(WORKERS, 27)
        ),
        yielding(Large.row("yield_1k", "a yield among 1,000 tasks"), 1_000),
    ]
}

/// The futures pool is no peer here: it does not really yield.
fn yielding(row: Row, tasks: u64) -> Row {
    row.cotask(move || yields::<Cotask>(tasks))
        .peer("tokio", move || yields::<Tokio>(tasks))
        .peer("async-executor", move || yields::<AsyncExecutor>(tasks))
}

fn spawn<P: Pool>(workers: usize, tasks: u64) -> Probe {
    let pool = P::start(workers);
    Probe::timed(tasks, sum_below(tasks), move || {
        pool.run(async move { sum_all(spawn_all(pool, tasks, ready)).await })
    })
}

fn spawn_outside<P: Pool>() -> Probe {
    let pool = P::start(WORKERS);
    Probe::timed(SPAWNS, sum_below(SPAWNS), || {
        pool.block_on(sum_all(spawn_all(pool, SPAWNS, ready)))
    })
}

fn fork_join<P: Pool>(workers: usize, n: u64) -> Probe {
    async fn fib<P: Pool>(pool: &'static P, n: u64) -> u64 {
        if n < 2 {
            return n;
        }
        let forked = fork(pool, n - 1);
        nest(pool, n - 2).await + forked.await
    }
    #[inline(never)]
    fn fork<P: Pool>(pool: &'static P, n: u64) -> P::Handle {
        pool.spawn(fib(pool, n))
    }
    #[inline(never)]
    fn nest<P: Pool>(pool: &'static P, n: u64) -> TaskOn<P> {
        P::Nest::task(fib(pool, n))
    }

    let pool = P::start(workers);
    let (value, calls) = fibonacci(n);
    Probe::timed(calls, value, move || pool.run(fib(pool, black_box(n))))
}

/// The limit: rayon's closures cannot suspend, so they live on the stack.
fn fork_join_rayon(n: u64) -> Probe {
    #[inline(never)]
    fn fib(n: u64) -> u64 {
        if n < 2 {
            return n;
        }
        let (b, a) = rayon::join(|| fib(n - 2), || fib(n - 1));
        a + b
    }

    let pool = rayon::ThreadPoolBuilder::new().num_threads(WORKERS).build();
    let pool = pool.expect("rayon starts");
    let (value, calls) = fibonacci(n);
    Probe::timed(calls, value, move || pool.install(|| fib(black_box(n))))
}

fn yields<P: Pool>(tasks: u64) -> Probe {
    const YIELDS: u64 = 5_000;
    let pool = P::start(WORKERS);
    Probe::timed(tasks * YIELDS, tasks * YIELDS, move || {
        pool.run(async move { sum_all(spawn_all(pool, tasks, |_| yield_times::<P>(YIELDS))).await })
    })
}

pub fn hop<P: Pool>() -> Probe {
    let (home, away) = (P::start(1), P::start(1));
    loop_on(home, ROUND_TRIPS, |i| away.offload(ready(i)))
}

fn crowded_hop<P: Pool>() -> Probe {
    const TASKS: u64 = CROWD as u64;
    const TRIPS: u64 = 1_000;
    let (home, away) = (P::start(CROWD), P::start(CROWD));
    let traveller = move |_| sum_each(TRIPS, move |i| away.offload(ready(i)));
    Probe::timed(TASKS * TRIPS, TASKS * sum_below(TRIPS), move || {
        home.block_on(sum_all(spawn_all(home, TASKS, traveller)))
    })
}
