//! Collects and timeouts, within one task on a pool. Every child yields once.

use std::hint::black_box;
use std::time::Duration;

use futures::{FutureExt, StreamExt, future, stream};

use crate::Group::{Headline, Large, Operations};
use crate::runtimes::{AsyncExecutor, Cotask, Pool, Sendable, TaskOn, Tokio, WORKERS, on_pools};
use crate::tasks::{loop_on, sum_below, yield_once};
use crate::{Probe, Row};

const CHILDREN: u64 = 10_000;
const WINDOW: usize = 16;

pub fn rows() -> Vec<Row> {
    vec![
        on_pools!(Headline.row("collect", "collect a child among 10,000"), collect(CHILDREN))
            .lead(2.0),
        on_pools!(
            Large.row("collect_100k", "`collect` with 100,000 children"),
            collect(10 * CHILDREN)
        ),
        Headline
            .row("timer", "a timeout that does not fire")
            .cotask(|| {
                timeouts(Cotask::start(WORKERS), |limit, child| {
                    cotask::timeout(limit, child).map(Result::ok)
                })
            })
            .peer("tokio", || {
                timeouts(Tokio::with_timers(WORKERS), |limit, child| {
                    tokio::time::timeout(limit, child).map(Result::ok)
                })
            })
            .peer("async-io", || {
                timeouts(AsyncExecutor::start(WORKERS), |limit, child| {
                    let deadline = FutureExt::map(async_io::Timer::after(limit), |_| None);
                    futures_lite::future::or(child.map(Some), deadline)
                })
            })
            .lead(2.0),
        Operations
            .row("collect_windowed", "a child of 10,000, run 16 at a time")
            .cotask(|| {
                gather::<Cotask, _>(CHILDREN, || {
                    cotask::collect_all_windowed(children::<Cotask>(CHILDREN), WINDOW)
                })
            })
            .peer("buffered", || {
                gather::<Tokio, _>(CHILDREN, || {
                    let children = stream::iter(children::<Tokio>(CHILDREN));
                    children.buffered(WINDOW).collect()
                })
            }),
        Operations
            .row("collect_any", "a race of four children")
            .cotask(|| races::<Cotask, _>(|all| cotask::collect_any(all).map(|won| won.1)))
            .peer("select_all", || {
                races::<Tokio, _>(|all| future::select_all(all).map(|won| won.0))
            }),
    ]
}

fn children<P: Pool>(count: u64) -> impl Iterator<Item = TaskOn<P>> + Send {
    (0..count).map(|i| yield_once::<P>(black_box(i)))
}

fn collect<P: Pool>(count: u64) -> Probe {
    gather::<P, _>(count, move || P::collect(children::<P>(count)))
}

/// Times `all()`, which must give the numbers below `count`.
fn gather<P: Pool, F>(count: u64, all: impl Fn() -> F + Copy + Send + 'static) -> Probe
where
    F: Future<Output = Vec<u64>> + Send,
{
    let pool = P::start(WORKERS);
    Probe::timed(count, sum_below(count), move || {
        pool.run(async move { all().await.into_iter().sum() })
    })
}

fn races<P: Pool, F: Sendable>(
    race: impl Fn([TaskOn<P>; 4]) -> F + Copy + Send + 'static,
) -> Probe {
    loop_on(P::start(WORKERS), 50_000, move |i| race([i; 4].map(yield_once::<P>)))
}

fn timeouts<P: Pool, F>(
    pool: &'static P,
    timeout: impl Fn(Duration, TaskOn<P>) -> F + Copy + Send + 'static,
) -> Probe
where
    F: Future<Output = Option<u64>> + Send + 'static,
{
    loop_on(pool, 100_000, move |i| {
        timeout(Duration::from_secs(10), yield_once::<P>(i))
            .map(|result| result.expect("the timeout does not fire"))
    })
}
