//! The top levels behave as boxed futures do. What holds below them too is tested at every depth.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use cotask::{Task, TaskContext, TaskExt, blocking_wait, yield_now};
use futures::FutureExt;

use crate::support::chains::{beneath, sum, triangle};
use crate::support::stepper::Stepper;
use crate::support::tally::{Journal, Tally};
use crate::support::watchdog;
use crate::{WINDOW, at_every_depth};

tokio::task_local! {
    static REQUEST: u32;
}

/// A task that reads `look` before and after a suspension, far beneath itself.
fn deep_looks<T: Send + 'static>(look: fn() -> T) -> Task<[T; 2]> {
    let leaf = Task::new(async move {
        let before = look();
        yield_now().await;
        [before, look()]
    });
    beneath(3 * WINDOW, leaf)
}

#[test]
fn a_ready_child_in_the_window_answers_its_first_poll() {
    watchdog(|| {
        for depth in 0..WINDOW - 1 {
            let parent = Task::new(async { futures::poll!(pin!(Task::ready(1))) });
            assert_eq!(blocking_wait(beneath(depth, parent)), Poll::Ready(1), "at depth {depth}");
        }
    });
}

#[test]
fn children_in_the_window_start_in_order() {
    watchdog(|| {
        for depth in 0..WINDOW - 1 {
            let journal = Journal::new();
            let [a, b, c] = [1, 2, 3].map(|n| {
                let journal = journal.clone();
                Task::new(async move { journal.note(n) })
            });
            blocking_wait(beneath(depth, Task::new(async { futures::join!(a, b, c) })));
            assert_eq!(journal.entries(), [1, 2, 3], "at depth {depth}");
        }
    });
}

#[test]
fn a_chain_that_never_waits_ends_in_one_poll() {
    at_every_depth(|depth| assert_eq!(sum(depth).now_or_never(), Some(triangle(depth))));
}

#[test]
fn a_foreign_wrapper_in_the_window_sees_every_poll_beneath_it() {
    watchdog(|| {
        for depth in 0..WINDOW {
            let wrapped = Task::new(REQUEST.scope(7, deep_looks(|| REQUEST.try_get().ok())));
            assert_eq!(blocking_wait(beneath(depth, wrapped)), [Some(7); 2], "at depth {depth}");
        }
    });
}

#[test]
fn boxing_a_child_lets_a_foreign_wrapper_see_every_poll_at_any_depth() {
    at_every_depth(|depth| {
        let wrapped = Task::new(REQUEST.scope(7, deep_looks(|| REQUEST.try_get().ok()).boxed()));
        assert_eq!(blocking_wait(beneath(depth, wrapped)), [Some(7); 2]);
    });
}

#[test]
fn a_boxed_child_answers_its_first_poll_at_any_depth() {
    at_every_depth(|depth| {
        let parent = Task::new(async { futures::poll!(sum(100).boxed()) });
        assert_eq!(blocking_wait(beneath(depth, parent)), Poll::Ready(triangle(100)));
    });
}

#[test]
fn a_context_holds_beneath_its_wrapper_and_nowhere_else_at_any_depth() {
    fn look() -> Option<u32> {
        TaskContext::current().get().map(|value| *value)
    }

    at_every_depth(|depth| {
        let parent = Task::new(async {
            let (wrapped, sibling) = (deep_looks(look).with_value(7_u32), deep_looks(look));
            let alone = deep_looks(look).with_value(8_u32).await;
            (alone, futures::join!(wrapped, sibling), look())
        });
        let expected = ([Some(8); 2], ([Some(7); 2], [None; 2]), None);
        assert_eq!(blocking_wait(beneath(depth, parent)), expected);
    });
}

#[test]
fn a_task_that_wakes_itself_gives_control_back_to_the_executor_at_any_depth() {
    at_every_depth(|depth| {
        let polls = Tally::default();
        let counted = polls.clone();
        let restless = Task::new(poll_fn(move |cx| {
            counted.bump();
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        }));
        let mut chain = Stepper::new(beneath(depth, restless));
        for expected in 1..=3 {
            assert!(chain.poll().is_pending());
            assert_eq!(polls.get(), expected);
        }
    });
}
