//! Fork-join over borrowed data. Rayon's closures cannot suspend, so it does less, but it is
//! what people leave async for.

mod on_rayon;
mod on_tasks;
mod problems;

use std::hint::black_box;

use cotask::CpuThreadPool;

use self::problems::{Node, hash, random_items, words};
use crate::Group::{Forks, Headline, Large};
use crate::runtimes::{Cotask, Pool, Sendable, WORKERS};
use crate::tasks::{fibonacci, sum_below};
use crate::{Probe, Row};

const CROWD: usize = 16;

/// Enters the two functions called `$workload`. Each gets a reference to the input, and the rest.
macro_rules! both {
    ($row:expr, $workers:expr, $set_up:expr, $workload:ident) => {
        $row.cotask(move || {
            let (pool, (operations, expected, input)) = (CpuThreadPool::new($workers), $set_up);
            Probe::timed(operations, expected, move || {
                pool.block_on(on_tasks::$workload(black_box(&input)))
            })
        })
        .peer("rayon", move || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads($workers).build();
            let (pool, (operations, expected, input)) = (pool.expect("rayon starts"), $set_up);
            Probe::timed(operations, expected, move || {
                pool.install(|| on_rayon::$workload(black_box(&input)))
            })
        })
    };
}

pub fn rows() -> Vec<Row> {
    let fib = |n| (fibonacci(n).1, fibonacci(n).0, n);
    let tree = |tree: Node| (tree.size(), tree.size(), tree);
    let sort = |length| {
        let items = random_items(length);
        (length as u64, *items.iter().min().expect("it is not empty"), items)
    };
    let map = |length| {
        let words = words(length);
        (length as u64, words.iter().map(|word| hash(word)).fold(0, u64::wrapping_add), words)
    };
    let headline = |name, about, lead| Headline.row(name, about).lead(lead);
    let row = |name, about| Forks.row(name, about).lead(0.95);
    vec![
        both!(headline("fork_fib", "a call in forked tree recursion", 1.2), WORKERS, fib(32), fib),
        both!(
            headline("fork_tree", "a node in the sum of a borrowed tree", 2.2),
            WORKERS,
            tree(Node::balanced(22)),
            total
        ),
        both!(
            headline("fork_skynet", "a call that forks ten ways", 1.15),
            WORKERS,
            (1_111_111, sum_below(1_000_000), 1_000_000),
            skynet
        ),
        both!(
            headline("fork_queens", "a position of twelve queens", 2.2),
            WORKERS,
            (856_189, 14_200, 12),
            queens
        ),
        both!(
            headline("fork_sort", "an item in a parallel quicksort", 0.95),
            WORKERS,
            sort(1_000_000),
            sorted
        ),
        both!(
            headline("fork_map", "a borrowed string, hashed", 0.95),
            WORKERS,
            map(100_000),
            hashes
        ),
        both!(
            row("fork_unbalanced", "a node of a random, lopsided tree"),
            WORKERS,
            tree(Node::lopsided(1_000_000)),
            total
        ),
        both!(row("fork_crowded", "`fork_fib` on 16 workers"), CROWD, fib(30), fib),
        both!(
            row("fork_leaves", "one of two leaves of 20 million steps"),
            WORKERS,
            (2, 2, 20_000_000),
            two_leaves
        ),
        both!(
            row("fork_phases", "a fork of two leaves of 20,000 steps, 500 in a row"),
            WORKERS,
            (500, 1000, 20_000),
            phases
        ),
        both!(
            row("fork_requests", "a request with one tiny fork, 64 at a time"),
            WORKERS,
            (640_000, 640_000 * 3, 64),
            requests
        ),
        both!(
            row("fork_tiny", "a tiny fork in a loop, beside an idle worker"),
            WORKERS,
            (1_000_000, 3_000_000, 1_000_000),
            tiny_forks
        ),
        Forks
            .row("fork_comb", "a level of a comb 200,000 deep")
            .cotask(|| on_pool(200_000, 200_000, |_| on_tasks::comb(200_000))),
        Forks
            .row("fork_yielding", "a call in forked recursion whose leaves yield")
            .cotask(|| time_fib(22, |_, n| on_tasks::yielding_fib(n))),
        Forks
            .row("fork_collect", "a call in tree recursion by `collect_tuple`")
            .cotask(|| time_fib(27, |_, n| on_tasks::collected_fib(n)))
            .peer("futures", || time_fib(27, |_, n| on_tasks::joined_fib(n))),
        Forks
            .row("fork_scope", "a call in tree recursion by `scope`")
            .lead(0.4)
            .cotask(|| time_fib(22, |_, n| on_tasks::scoped_fib(n)))
            .peer("start", || time_fib(22, on_tasks::started_fib)),
        Forks
            .row("fork_hops", "a call in tree recursion by a scheduled collect")
            .lead(0.4)
            .cotask(|| time_fib(22, on_tasks::scheduled_fib))
            .peer("start", || time_fib(22, on_tasks::started_fib)),
        both!(
            Large.row("fork_sort_10m", "`fork_sort` of ten million").lead(0.95),
            WORKERS,
            sort(10_000_000),
            sorted
        ),
        both!(
            Large.row("fork_map_1m", "`fork_map` of a million").lead(0.95),
            WORKERS,
            map(1_000_000),
            hashes
        ),
    ]
}

fn time_fib<F: Sendable>(n: u64, fib: fn(&'static CpuThreadPool, u64) -> F) -> Probe {
    let (value, calls) = fibonacci(n);
    on_pool(calls, value, move |pool| fib(pool, black_box(n)))
}

fn on_pool<F: Future<Output = u64> + Send>(
    operations: u64,
    expected: u64,
    make: impl Fn(&'static CpuThreadPool) -> F + 'static,
) -> Probe {
    let pool = &Cotask::start(WORKERS).0;
    Probe::timed(operations, expected, move || pool.block_on(make(pool)))
}
