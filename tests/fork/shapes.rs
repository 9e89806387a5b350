//! Deep, lopsided and endless trees, and how many steals a tree takes.

use std::thread::ThreadId;

use cotask::{TaskExt, collect_all, fork_join, fork_reduce, task};

use crate::fixtures::{apart, leaves, on_pool, pool, this_thread};
use crate::support::{scaled, scaled_nesting, watchdog};

#[test]
fn a_comb_may_be_deep_on_either_side() {
    #[task]
    async fn comb(depth: usize, is_spine_first: bool) -> usize {
        if depth == 0 {
            return 0;
        }
        let (spine, tooth) = (comb(depth - 1, is_spine_first), async { 1 });
        let (a, b) = if is_spine_first {
            fork_join(spine, tooth).await
        } else {
            fork_join(tooth, spine).await
        };
        a + b
    }

    // Without optimisation a level takes over 10 KiB of stack.
    let depth = scaled_nesting(if cfg!(debug_assertions) { 10_000 } else { 200_000 });
    for is_spine_first in [true, false] {
        assert_eq!(on_pool(2, comb(depth, is_spine_first)), depth);
    }
}

#[test]
fn lopsided_trees_visit_each_leaf_once() {
    #[task]
    async fn visit(items: &mut [u8], seed: u64) {
        if let [item] = items {
            *item += 1;
            return;
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let few = random.usize(1..=items.len().div_ceil(10));
        let (left, right) = items.split_at_mut(if random.bool() { few } else { items.len() - few });
        fork_join(visit(left, random.u64(..)), visit(right, random.u64(..))).await;
    }

    for workers in [2, 3, 16] {
        on_pool(workers, async move {
            let mut items = vec![0; scaled(30_000)];
            visit(&mut items, workers as u64).await;
            assert!(items.iter().all(|&visits| visits == 1));
        });
    }
}

#[test]
fn many_requests_fork_at_once() {
    watchdog(|| {
        let pool = pool(16);
        let requests = Vec::from_iter((0..200).map(|_| pool.spawn(leaves(7))));
        assert_eq!(pool.block_on(collect_all(requests)), [128; 200]);
    });
}

#[test]
fn the_stack_limit_stops_a_runaway_recursion() {
    #[task]
    async fn runaway() {
        fork_join(runaway(), runaway()).await;
    }

    for workers in [1, 2, 4] {
        let result = on_pool(workers, runaway().with_stack_limit(1 << 18).await_try());
        assert!(result.unwrap_err().is_stack_overflow());
    }
    let on_thief = apart(async {}, runaway()).with_stack_limit(1 << 18);
    assert!(on_pool(2, on_thief.await_try()).unwrap_err().is_stack_overflow());
}

/// Counts the children that start on another thread than their parent has forked on.
#[task]
async fn steals(depth: u32, parent: ThreadId) -> usize {
    let here = this_thread();
    let own = usize::from(here != parent);
    if depth == 0 {
        return own;
    }
    let (left, right) = fork_join(steals(depth - 1, here), steals(depth - 1, here)).await;
    own + left + right
}

#[test]
fn steals_are_bounded_by_workers_and_depth() {
    for workers in [2, 4, 16] {
        for depth in [14, 18] {
            let steals = on_pool(workers, async move { steals(depth, this_thread()).await });
            eprintln!("{workers} workers, 2^{depth} forks: {steals} steals");
            assert!(steals <= 4 * workers * depth as usize);
        }
    }
}

#[test]
fn a_long_input_is_stolen_in_a_few_long_runs() {
    for workers in [2, 16] {
        for length in [20_000_usize, 200_000] {
            let children = (0..length).map(|_| async { (Some(this_thread()), 0) });
            let count_changes =
                |(last, changes), (next, _)| (next, changes + u32::from(last != next));
            let (_, runs) = on_pool(workers, fork_reduce(children, || (None, 0), count_changes));
            eprintln!("{workers} workers, {length} children: {runs} runs");
            assert!(runs <= 4 * workers as u32 * length.ilog2());
        }
    }
}
