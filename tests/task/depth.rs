//! Plain chains of awaits, far deeper than a stack of 128 KiB could hold.

use std::future::pending;
use std::mem;
use std::panic::resume_unwind;
use std::time::Duration;

use cotask::{
    CpuThreadPool, ScopedTask, Task, TaskExt, blocking_wait, promise, task_block, timeout,
    yield_now,
};

use crate::support::chains::{beneath, nested, sum, triangle};
use crate::support::stepper::Stepper;
use crate::support::tally::{Tally, on_drop};
use crate::support::{scaled, scaled_nesting, small_stack, stack_size};

/// Under a sanitizer, unwinding a million levels would outlast the watchdog.
const MILLION: usize = scaled(if cfg!(cotask_sanitize) { 100_000 } else { 1_000_000 });
const DEEP: usize = scaled(100_000);
/// For levels that each take stack.
const NESTED_MILLION: usize = scaled_nesting(1_000_000);
const NESTED_DEEP: usize = scaled_nesting(100_000);

/// Levels 1 to `depth` above `leaf`, whose locals check that they are dropped in that order.
fn ordered(depth: usize, drops: Tally, leaf: Task<usize>) -> Task<usize> {
    if depth == 0 {
        return leaf;
    }
    task_block!(async move {
        let _local = on_drop(|| assert_eq!(drops.bump() + 1, depth, "dropped out of order"));
        1 + ordered(depth - 1, drops.clone(), leaf).await
    })
}

fn failing() -> Task<usize> {
    Task::new(async { panic!("at the leaf") })
}

fn small_pool() -> CpuThreadPool {
    CpuThreadPool::builder().threads(1).stack_size(stack_size(128 << 10)).build().unwrap()
}

#[test]
fn recursion_goes_ten_million_deep() {
    const DEPTH: usize = scaled(if cfg!(cotask_sanitize) { 1_000_000 } else { 10_000_000 });
    assert_eq!(small_stack(|| blocking_wait(sum(DEPTH))), triangle(DEPTH));
}

#[test]
fn recursion_that_is_not_direct_goes_a_million_deep() {
    small_stack(|| {
        assert_eq!(blocking_wait(nested(NESTED_MILLION, Task::ready(7))), 7);

        let (promise, value) = promise();
        let chain = Stepper::suspended(nested(NESTED_MILLION, Task::from(value)));
        promise.set_value(7).unwrap();
        assert_eq!(chain.finish(), 7);

        drop(Stepper::suspended(nested(NESTED_MILLION, Task::new(pending::<()>()))));
        let failed = blocking_wait(nested(NESTED_MILLION / 10, failing()).await_try());
        assert_eq!(failed.unwrap_err().to_string(), "at the leaf");
    });
}

#[test]
fn recursion_goes_deep_on_a_pool() {
    let total = small_stack(|| blocking_wait(sum(DEEP).schedule_on(&small_pool())));
    assert_eq!(total, triangle(DEEP));
}

#[test]
fn mutual_recursion_goes_a_million_deep_through_plain_async_fns() {
    fn is_even(n: usize) -> Task<bool> {
        Task::new(async move { n == 0 || is_odd(n - 1).await })
    }

    async fn is_odd(n: usize) -> bool {
        n != 0 && is_even(n - 1).await
    }

    small_stack(|| {
        assert!(blocking_wait(is_even(NESTED_MILLION)));
        assert!(!blocking_wait(is_even(NESTED_MILLION + 1)));
    });
}

#[test]
fn recursion_goes_a_million_deep_through_await_try() {
    fn count(n: usize) -> Task<usize> {
        task_block!(async move {
            assert!(n > 0, "caught one level up");
            count(n - 1).await_try().await.unwrap_or(0) + 1
        })
    }

    assert_eq!(small_stack(|| blocking_wait(count(MILLION))), MILLION);
}

#[test]
fn completion_drops_each_local_once_from_the_inside_out() {
    small_stack(|| {
        let drops = Tally::default();
        assert_eq!(blocking_wait(ordered(MILLION, drops.clone(), Task::ready(0))), MILLION);
        assert_eq!(drops.get(), MILLION);
    });
}

#[test]
fn a_panic_at_the_leaf_reaches_the_root_and_drops_each_local_once() {
    small_stack(|| {
        let drops = Tally::default();
        let result = blocking_wait(ordered(MILLION, drops.clone(), failing()).await_try());
        assert_eq!(result.unwrap_err().to_string(), "at the leaf");
        assert_eq!(drops.get(), MILLION);
    });
}

#[test]
fn a_drop_while_the_leaf_waits_drops_each_local_once_from_the_inside_out() {
    small_stack(|| {
        // A panic in these destructors would go to the hook, so the order is compared here.
        fn level(n: usize, drops: Tally, in_order: Tally) -> Task<()> {
            task_block!(async move {
                let _local = on_drop(|| _ = (drops.bump() == n).then(|| in_order.bump()));
                match n {
                    0 => pending().await,
                    _ => level(n - 1, drops.clone(), in_order.clone()).await,
                }
            })
        }

        let (drops, in_order) = (Tally::default(), Tally::default());
        let chain = Stepper::suspended(level(MILLION - 1, drops.clone(), in_order.clone()));
        assert_eq!(drops.get(), 0);
        drop(chain);
        assert_eq!((drops.get(), in_order.get()), (MILLION, MILLION));
    });
}

#[test]
fn a_deep_leaf_is_woken_from_another_thread() {
    small_stack(|| {
        let (promise, value) = promise();
        let chain = Stepper::suspended(beneath(DEEP, Task::from(value)));
        small_stack(move || promise.set_value(7)).unwrap();
        assert_eq!(chain.finish(), 7);
    });
}

#[test]
fn a_million_unstarted_tasks_that_each_hold_the_one_before_are_run_or_dropped() {
    fn pile(drops: &Tally) -> Task<usize> {
        (0..NESTED_MILLION).fold(Task::ready(0), |before, _| {
            let capture = drops.bump_on_drop();
            Task::new(async move {
                let _capture = capture;
                before.await + 1
            })
        })
    }

    small_stack(|| {
        let drops = Tally::default();
        drop(pile(&drops));
        assert_eq!(drops.get(), NESTED_MILLION);
        assert_eq!(blocking_wait(pile(&drops)), NESTED_MILLION);
        assert_eq!(drops.get(), 2 * NESTED_MILLION);
    });
}

#[test]
fn borrowing_tasks_complete_and_are_dropped_at_depth() {
    fn count<'a>(rest: &'a [u8], drops: &'a Tally) -> ScopedTask<'a, usize> {
        ScopedTask::new(async move {
            let Some((_, rest)) = rest.split_first() else {
                yield_now().await;
                return 0;
            };
            let _local = drops.bump_on_drop();
            1 + count(rest, drops).await
        })
    }

    small_stack(|| {
        let (bytes, drops) = (vec![0; NESTED_DEEP], Tally::default());
        assert_eq!(Stepper::new(count(&bytes, &drops)).finish(), NESTED_DEEP);
        assert!(Stepper::new(count(&bytes, &drops)).poll().is_pending());
        assert_eq!(drops.get(), 2 * NESTED_DEEP);
    });
}

#[test]
fn a_worker_is_unaffected_by_a_deep_chain_that_was_abandoned_on_it() {
    fn stuck() -> Task<()> {
        beneath(DEEP, Task::new(pending()))
    }

    small_stack(|| {
        let pool = small_pool();
        let mut ways = vec![
            Task::new(async { drop(Stepper::suspended(stuck())) }),
            Task::new(async { _ = timeout(Duration::from_millis(1), stuck()).await.unwrap_err() }),
            Task::new(async {
                let _chain = Stepper::suspended(stuck());
                resume_unwind(Box::new(()));
            }),
        ];
        if !cfg!(any(miri, cotask_sanitize)) {
            ways.push(Task::new(async { mem::forget(Stepper::suspended(stuck())) }));
        }
        for abandon in ways {
            _ = blocking_wait(abandon.schedule_on(&pool).await_try());
            let next = Task::new(async { (sum(DEEP).await, cotask::async_backtrace()) });
            let (total, trace) = blocking_wait(next.schedule_on(&pool));
            assert_eq!((total, trace.functions().count()), (triangle(DEEP), 1));
        }
    });
}
