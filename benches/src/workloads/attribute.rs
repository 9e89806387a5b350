//! Recursion through `#[task]`, against the same source through `#[async_recursion]`.

use super::nesting::{Sum, on_stacks, time_calls, time_fib, time_levels};
use super::stacked;
use crate::Group::Macro;
use crate::Row;

/// The rows for one way to pass arguments, which names a module of each entrant.
macro_rules! rows {
    ($passing:ident) => {{
        let row = |name: &str, about: &str| {
            let name = format!("{}_{name}", stringify!($passing));
            Macro.row(name, about).lead(2.0)
        };
        let deep = |row: Row, depth| {
            let sums: [fn() -> Sum; 3] = [
                || Box::new(tasks::$passing::sum),
                || Box::new(boxed::$passing::sum),
                || Box::new(stacked::$passing::summer()),
            ];
            on_stacks(row, "async-recursion", sums, move |sum| time_levels(depth, sum))
        };
        [
            row("call", "await a ready child")
                .cotask(|| time_calls(tasks::$passing::calls))
                .peer("async-recursion", || time_calls(boxed::$passing::calls))
                .peer("reblessive", || time_calls(stacked::$passing::calls)),
            row("fib", "a call in tree recursion")
                .cotask(|| time_fib(tasks::$passing::fib))
                .peer("async-recursion", || time_fib(boxed::$passing::fib))
                .peer("reblessive", || time_fib(stacked::$passing::fib)),
            deep(row("deep_100k", "a level of recursion 100,000 deep"), 100_000),
            deep(row("deep_1m", "a level of recursion a million deep"), 1_000_000),
        ]
    }};
}

pub fn rows() -> Vec<Row> {
    rows!(owned).into_iter().chain(rows!(borrowing)).collect()
}

/// The workloads, with `$recursive` on each task and `$block_on` at the root.
macro_rules! workloads {
    (#[$recursive:meta], $block_on:path) => {
        pub mod owned {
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
    };
}

mod tasks {
    workloads!(#[cotask::task], cotask::blocking_wait);
}

mod boxed {
    workloads!(#[async_recursion::async_recursion], futures_lite::future::block_on);
}
