//! Blocking waits from threads outside any pool.

use std::thread;

use super::scheduling::{CROWD, ROUND_TRIPS};
use crate::Group::{Headline, Shapes};
use crate::runtimes::{Boxes, Nest, Pool, Tasks, Tokio, WORKERS, on_pools};
use crate::tasks::{plain_loop, ready, ready_task, sum_below};
use crate::{Probe, Row};

pub fn rows() -> Vec<Row> {
    vec![
        on_pools!(Headline.row("block_pool", "block on a task on the pool"), block_pool())
            .lead(5.0),
        Headline
            .row("block_ready", "block on a ready task")
            .cotask(|| block_ready::<Tasks>(cotask::blocking_wait))
            .peer("futures-lite", || block_ready::<Boxes>(futures_lite::future::block_on))
            .peer("futures", || block_ready::<Boxes>(futures::executor::block_on))
            .peer("pollster", || block_ready::<Boxes>(pollster::block_on))
            .peer("tokio", || {
                // tokio cannot block without a runtime. This one is built once and stays idle.
                let pool = Tokio::start(WORKERS);
                block_ready::<Boxes>(|task| pool.block_on(task))
            })
            .lead(1.0),
        on_pools!(Shapes.row("crowded_block", "16 threads block on a pool of 16"), crowded_block()),
    ]
}

fn block_ready<N: Nest>(block_on: impl Fn(N::Task<u64>) -> u64 + 'static) -> Probe {
    plain_loop(500_000, move |i| block_on(ready_task::<N>(i)))
}

fn block_pool<P: Pool>() -> Probe {
    let pool = P::start(WORKERS);
    plain_loop(ROUND_TRIPS, |i| pool.run(ready(i)))
}

fn crowded_block<P: Pool>() -> Probe {
    const THREADS: u64 = CROWD as u64;
    const WAITS: u64 = 1_000;
    let pool = P::start(CROWD);
    let waiter = move || (0..WAITS).map(|i| pool.run(ready(i))).sum::<u64>();
    Probe::timed(THREADS * WAITS, THREADS * sum_below(WAITS), move || {
        let threads: Vec<_> = (0..THREADS).map(|_| thread::spawn(waiter)).collect();
        let sums = threads.into_iter().map(|thread| thread.join());
        sums.map(|sum| sum.expect("the waiter succeeds")).sum()
    })
}
