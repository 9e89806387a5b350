//! Recursion through `#[task]` needs no stack, and a wake does not pass through the ancestors.

use cotask::{TaskExt, blocking_wait, task, yield_now};

use crate::support::small_stack;

#[test]
fn an_owned_task_goes_a_million_deep() {
    #[task]
    async fn sum(n: u64) -> u64 {
        if n == 0 { 0 } else { n + sum(n - 1).await }
    }

    small_stack(|| assert_eq!(blocking_wait(sum(1_000_000)), 500_000_500_000));
}

#[test]
fn each_level_may_borrow_a_local_of_its_parent() {
    #[task]
    async fn count(parent: &mut u64, levels: u64) {
        let mut below = 0;
        if levels > 1 {
            let child = count(&mut below, levels - 1);
            child.await;
        }
        *parent = below + 1;
    }

    small_stack(|| {
        let mut levels = 0;
        blocking_wait(count(&mut levels, 1_000_000));
        assert_eq!(levels, 1_000_000);
    });
}

#[test]
fn a_panic_rises_through_borrowing_levels() {
    #[task]
    async fn fail(message: &str, depth: u32) {
        assert!(depth > 0, "{message}");
        fail(message, depth - 1).await;
    }

    small_stack(|| {
        let exception = blocking_wait(fail("at the leaf", 10_000).await_try()).unwrap_err();
        assert!(exception.to_string().contains("at the leaf"));
    });
}

#[test]
fn an_await_that_is_not_direct_does_not_overflow_either() {
    #[task]
    async fn count(step: &u64, levels: u64) -> u64 {
        if levels == 0 {
            yield_now().await;
            return 0;
        }
        step + async { count(step, levels - 1).await }.await
    }

    small_stack(|| assert_eq!(blocking_wait(count(&2, 100_000)), 200_000));
}

/// If each wake passed through every level, this would take 10^11 polls.
#[test]
fn a_wake_skips_owned_and_borrowing_levels_alike() {
    #[task]
    async fn owned(depth: usize) -> usize {
        borrowing(&depth).await
    }
    #[task]
    async fn borrowing(depth: &usize) -> usize {
        yield_now().await;
        if *depth == 0 { 0 } else { 1 + owned(depth - 1).await }
    }

    small_stack(|| assert_eq!(blocking_wait(owned(300_000)), 300_000));
}
