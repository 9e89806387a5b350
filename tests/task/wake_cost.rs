//! The work that a wake causes, counted in polls.

use std::future::poll_fn;
use std::pin::pin;

use cotask::{Task, TaskExt, promise, yield_now};
use futures::future::select;

use crate::WINDOW;
use crate::support::chains::beneath;
use crate::support::stepper::Stepper;
use crate::support::tally::Tally;
use crate::support::{scaled, small_stack};

const DEPTHS: [usize; 3] = [scaled(10_000), scaled(20_000), scaled(40_000)];

/// `depth` levels that each await `link` of the next, and count their polls.
fn chain<F>(depth: usize, link: fn(Task<()>) -> F, polls: Tally, leaf: Task<()>) -> Task<()>
where
    F: Future + Send + 'static,
{
    if depth == 0 {
        return leaf;
    }
    Task::new(async move {
        let mut body = pin!(link(chain(depth - 1, link, polls.clone(), leaf)));
        poll_fn(|cx| {
            polls.bump();
            body.as_mut().poll(cx)
        })
        .await;
    })
}

/// The polls of all the levels above a leaf that one wake of that leaf causes.
fn polls_for_a_wake<F: Future + Send + 'static>(depth: usize, link: fn(Task<()>) -> F) -> usize {
    let (polls, (promise, signal)) = (Tally::default(), promise());
    let leaf = Task::new(async {
        signal.await;
        std::future::pending().await
    });
    let mut chain = Stepper::suspended(chain(depth, link, polls.clone(), leaf));
    let before = polls.get();
    promise.set_value(()).unwrap();
    assert!(chain.run().is_pending());
    polls.get() - before
}

fn assert_wakes_skip_the_chain<F: Future + Send + 'static>(link: fn(Task<()>) -> F) {
    let polls = small_stack(move || DEPTHS.map(|depth| polls_for_a_wake(depth, link)));
    assert_eq!(polls, [WINDOW; 3]);
}

fn assert_polls_are_linear<F: Future + Send + 'static>(link: fn(Task<()>) -> F) {
    for depth in DEPTHS {
        let polls = small_stack(move || {
            let polls = Tally::default();
            Stepper::new(chain(depth, link, polls.clone(), Task::ready(()))).finish();
            polls.get()
        });
        // Each wake passes through the window, and then reaches its frame directly.
        assert!(polls <= (WINDOW + 4) * depth, "{polls} polls at depth {depth}");
    }
}

#[test]
fn a_wake_skips_plain_awaits() {
    assert_wakes_skip_the_chain(|child| child);
}

#[test]
fn a_wake_skips_plain_async_fns() {
    async fn relay(child: Task<()>) {
        child.await;
    }

    assert_wakes_skip_the_chain(relay);
}

#[test]
fn a_wake_skips_await_try() {
    assert_wakes_skip_the_chain(TaskExt::await_try);
}

#[test]
fn a_wake_skips_with_context() {
    assert_wakes_skip_the_chain(|child| child.with_value(1_u8));
}

#[test]
fn a_wake_skips_levels_that_have_waited_before() {
    assert_wakes_skip_the_chain(|child| async {
        yield_now().await;
        child.await;
    });
}

#[test]
fn a_wake_skips_levels_that_registered_a_waker_and_then_did_not_wait() {
    assert_wakes_skip_the_chain(|child| async {
        let (_promise, never) = promise::<()>();
        select(never, std::future::ready(())).await;
        child.await;
    });
}

#[test]
fn a_yield_on_the_way_down_at_every_level_takes_linear_polls() {
    assert_polls_are_linear(|child| async {
        yield_now().await;
        child.await;
    });
}

#[test]
fn a_yield_on_the_way_up_at_every_level_takes_linear_polls() {
    assert_polls_are_linear(|child| async {
        child.await;
        yield_now().await;
    });
}

#[test]
fn a_wake_skips_levels_that_awaited_a_short_child_first() {
    assert_wakes_skip_the_chain(|child| async {
        Task::ready(()).await;
        child.await;
    });
}

#[test]
fn a_short_child_and_a_yield_at_every_level_take_linear_polls() {
    assert_polls_are_linear(|child| async {
        yield_now().await;
        Task::ready(()).await;
        child.await;
    });
}

#[test]
fn a_deep_loop_over_short_children_is_not_polled_again_for_each() {
    let polls = Tally::default();
    let looping = |_| async {
        for _ in 0..100 {
            Task::ready(()).await;
        }
    };
    Stepper::new(beneath(2 * WINDOW, chain(1, looping, polls.clone(), Task::ready(())))).finish();
    // A check for preemption may fall among them, and that child is offered.
    assert!(polls.get() <= 3, "{} polls", polls.get());
}
