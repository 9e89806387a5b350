//! Recursion through `#[task]` needs no stack, and a wake does not pass through the ancestors.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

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

/// Nothing can watch a direct await, so owned levels, which count their polls, alternate with
/// borrowing ones. If a wake had to pass through the latter, the former would see it.
#[test]
fn polls_grow_linearly_when_every_level_suspends() {
    #[task]
    async fn owned(polls: Arc<AtomicUsize>, depth: usize) {
        borrowing(&polls, depth).await;
    }
    #[task]
    async fn borrowing(polls: &Arc<AtomicUsize>, depth: usize) {
        yield_now().await;
        if depth > 0 {
            let mut child = pin!(owned(polls.clone(), depth - 1));
            poll_fn(|cx| {
                polls.fetch_add(1, Relaxed);
                child.as_mut().poll(cx)
            })
            .await;
        }
    }

    small_stack(|| {
        let [small, medium, large] = [10_000, 20_000, 40_000].map(|depth| {
            let polls = Arc::<AtomicUsize>::default();
            blocking_wait(owned(polls.clone(), depth));
            polls.load(Relaxed)
        });
        // Twice as much for twice the depth, where polling from the root takes four times as much.
        assert!(medium < small * 21 / 10 && large < medium * 21 / 10, "{small} {medium} {large}");
    });
}
