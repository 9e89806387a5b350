//! Recursion through `#[task]`, against the same source through `#[async_recursion]`.

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::nesting::{HUGE_STACK, USUAL_STACK, time_calls, time_fib, time_levels};
use super::stacked;
use crate::Group::{Awaiting, Headline, Large};
use crate::probe::{peak_resident_bytes, resident_bytes};
use crate::runtimes::{Cotask, Pool, Sendable, Tokio, WORKERS};
use crate::tasks::sum_below;
use crate::{Goal, Probe, Row, Unit};

/// Adds `1..=n` up, with a level for each term.
type Sum = Box<dyn FnMut(u64) -> u64>;

/// Enters the `sum` of each entrant, on the stack that it needs.
macro_rules! deep {
    ($row:expr, $kind:ident, $stacked:ident, $probe:expr) => {{
        let probe: fn(Sum) -> Probe = $probe;
        let on = |stack, sum: fn() -> Sum| move || Probe::on_stack(stack, move || probe(sum()));
        $row.cotask(on(USUAL_STACK, || Box::new(tasks::$kind::sum)))
            .peer("async-recursion", on(HUGE_STACK, || Box::new(boxed::$kind::sum)))
            .peer("reblessive", on(USUAL_STACK, || Box::new(stacked::$stacked::summer())))
    }};
}

/// The rows for one kind of task, which names a module of each entrant.
macro_rules! rows {
    ($group:expr, $prefix:literal, $kind:ident, $stacked:ident) => {{
        let row = |name: &str, about: &str| $group.row(format!("{}{name}", $prefix), about);
        let deep_100k = row("deep_100k", "a level of recursion 100,000 deep").lead(2.0);
        let deep_1m = row("deep_1m", "a level of recursion a million deep").lead(2.0);
        [
            row("call", "await a ready child")
                .lead(3.0)
                .cotask(|| time_calls(tasks::$kind::calls))
                .peer("async-recursion", || time_calls(boxed::$kind::calls))
                .peer("reblessive", || time_calls(stacked::$stacked::calls)),
            row("fib", "a call in tree recursion")
                .lead(4.0)
                .cotask(|| time_fib(tasks::$kind::fib))
                .peer("async-recursion", || time_fib(boxed::$kind::fib))
                .peer("reblessive", || time_fib(stacked::$stacked::fib)),
            deep!(deep_100k, $kind, $stacked, |sum| time_levels(100_000, sum)),
            deep!(deep_1m, $kind, $stacked, |sum| time_levels(1_000_000, sum)),
        ]
    }};
}

pub fn rows() -> Vec<Row> {
    let memory = Headline.row("deep_mem", "memory for a level of recursion");
    let deep_10m = Large.row("deep_10m", "a level of ten million, on fresh memory");
    let others = [
        deep!(memory.unit(Unit::Bytes).lead(1.5), owned, owned, weigh_levels),
        deep!(deep_10m, owned, owned, |mut sum| {
            let once = move || sum(black_box(10_000_000));
            Probe::reading(Probe::timed(10_000_000, sum_below(10_000_001), once).run())
        }),
        Headline
            .row("resume", "a yield 1,000 deep")
            .lead(2.0)
            .cotask(|| time_resumes::<Cotask, _>(1_000, tasks::chain::<Cotask>))
            .peer("async-recursion", || time_resumes::<Tokio, _>(1_000, boxed::chain::<Tokio>))
            .peer("reblessive", || time_resumes::<Tokio, _>(1_000, stacked::chain)),
        // Boxed futures take time in proportion to the depth, so they are out of this race.
        Large
            .row("resume_10k", "a yield 10,000 deep")
            .cotask(|| time_resumes::<Cotask, _>(10_000, tasks::chain::<Cotask>))
            .peer("reblessive", || time_resumes::<Tokio, _>(10_000, stacked::chain)),
        Awaiting
            .row("deep_fib", "a call in tree recursion, 1,000 deep")
            .cotask(|| time_fib(tasks::deep_fib))
            .peer("async-recursion", || time_fib(boxed::deep_fib)),
        Awaiting
            .row("panic", "a level that a panic passes, of 10,000")
            .goal(Goal::AtMost(100.0))
            .cotask(|| time_panics(tasks::fail))
            .peer("async-recursion", || time_panics(boxed::fail)),
    ];
    let kinds = [
        rows!(Headline, "", owned, owned),
        rows!(Awaiting, "borrowing_", borrowing, borrowing),
        rows!(Awaiting, "local_", local, owned),
    ];
    kinds.into_iter().flatten().chain(others).collect()
}

fn weigh_levels(mut sum: Sum) -> Probe {
    const DEPTH: u64 = 1_000_000;
    sum(1);
    let before = resident_bytes();
    assert_eq!(sum(black_box(DEPTH)), sum_below(DEPTH + 1));
    Probe::reading((peak_resident_bytes() - before) / DEPTH as f64)
}

fn time_resumes<P: Pool, F: Sendable>(depth: u64, chain: fn(u64, u64) -> F) -> Probe {
    const YIELDS: u64 = 20_000;
    let pool = P::start(WORKERS);
    Probe::timed(YIELDS, depth + YIELDS, move || pool.run(chain(black_box(depth), YIELDS)))
}

/// Times `fail(n)`, which goes `n` levels down and panics there. The descent counts too.
fn time_panics(fail: fn(u64) -> u64) -> Probe {
    const DEPTH: u64 = 10_000;
    Probe::timed(DEPTH, 1, move || {
        catch_unwind(AssertUnwindSafe(|| fail(black_box(DEPTH)))).is_err().into()
    })
}

/// The workloads whose arguments are numbers, with `$recursive` on each task.
macro_rules! owning {
    (#[$recursive:meta], $block_on:path) => {
        pub fn calls(count: u64) -> u64 {
            #[inline(never)]
            #[$recursive]
            async fn ready(value: u64) -> u64 {
                value
            }
            #[$recursive]
            async fn root(count: u64) -> u64 {
                let mut sum = 0;
                for i in 0..count {
                    sum += ready(std::hint::black_box(i)).await;
                }
                sum
            }
            $block_on(root(count))
        }

        pub fn fib(n: u64) -> u64 {
            #[inline(never)]
            #[$recursive]
            async fn node(n: u64) -> u64 {
                if n < 2 {
                    return n;
                }
                node(n - 1).await + node(n - 2).await
            }
            $block_on(node(n))
        }

        pub fn sum(n: u64) -> u64 {
            #[inline(never)]
            #[$recursive]
            async fn level(n: u64) -> u64 {
                if n == 0 { 0 } else { n + level(n - 1).await }
            }
            $block_on(level(n))
        }
    };
}

/// The workloads, with `$recursive` on each task and `$block_on` at the root.
macro_rules! workloads {
    (#[$recursive:meta], #[$local:meta], $block_on:path) => {
        pub mod owned {
            owning!(#[$recursive], $block_on);
        }

        pub mod local {
            owning!(#[$local], $block_on);
        }

        /// Each child borrows its argument from its parent's frame.
        pub mod borrowing {
            pub fn calls(count: u64) -> u64 {
                #[inline(never)]
                #[$recursive]
                async fn read(value: &u64) -> u64 {
                    *value
                }
                #[$recursive]
                async fn root(count: &u64) -> u64 {
                    let mut sum = 0;
                    for i in (0..*count).map(std::hint::black_box) {
                        sum += read(&i).await;
                    }
                    sum
                }
                $block_on(root(&count))
            }

            pub fn fib(n: u64) -> u64 {
                #[inline(never)]
                #[$recursive]
                async fn node(n: &u64) -> u64 {
                    if *n < 2 {
                        return *n;
                    }
                    let (a, b) = (n - 1, n - 2);
                    node(&a).await + node(&b).await
                }
                $block_on(node(&n))
            }

            pub fn sum(n: u64) -> u64 {
                #[inline(never)]
                #[$recursive]
                async fn level(n: &u64) -> u64 {
                    match n.checked_sub(1) {
                        None => 0,
                        Some(rest) => n + level(&rest).await,
                    }
                }
                $block_on(level(&n))
            }
        }

        #[inline(never)]
        #[$recursive]
        pub async fn chain<P: crate::runtimes::Pool>(depth: u64, yields: u64) -> u64 {
            match depth {
                0 => crate::tasks::yield_times::<P>(yields).await,
                _ => 1 + chain::<P>(depth - 1, yields).await,
            }
        }

        pub fn deep_fib(n: u64) -> u64 {
            #[inline(never)]
            #[$recursive]
            async fn node(above: u64, n: u64) -> u64 {
                match (above, n) {
                    (1.., _) => node(above - 1, n).await,
                    (_, ..2) => n,
                    _ => node(0, n - 1).await + node(0, n - 2).await,
                }
            }
            $block_on(node(1_000, n))
        }

        pub fn fail(n: u64) -> u64 {
            #[inline(never)]
            #[$recursive]
            async fn level(n: u64) -> u64 {
                if n == 0 { std::panic::resume_unwind(Box::new(())) } else { n + level(n - 1).await }
            }
            $block_on(level(n))
        }
    };
}

mod tasks {
    workloads!(#[cotask::task], #[cotask::task(?Send)], cotask::blocking_wait);
}

mod boxed {
    workloads!(
        #[async_recursion::async_recursion],
        #[async_recursion::async_recursion(?Send)],
        futures_lite::future::block_on
    );
}
