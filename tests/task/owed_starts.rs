//! A deep child that has answered `Pending` gets as far as a boxed future would have, whatever its
//! parent does next.

use std::future::{poll_fn, ready};
use std::pin::pin;
use std::task::Poll;

use cotask::{Task, TaskExt, yield_now};
use futures::channel::oneshot;
use futures::future::{join, select};
use futures::poll;

use crate::support::chains::beneath;
use crate::support::stepper::Stepper;
use crate::support::tally::Tally;
use crate::support::{scaled, small_stack};
use crate::{WINDOW, check};

/// Takes a waker at each poll, and never ends.
fn never(polls: Tally) -> impl Future<Output = ()> + Send {
    poll_fn(move |cx| {
        polls.bump();
        drop(cx.waker().clone());
        Poll::Pending
    })
}

#[test]
fn a_child_that_is_polled_once_starts_while_its_parent_waits_for_something_else() {
    check((), || async {
        let (sender, sent) = oneshot::channel();
        let mut child = pin!(Task::new(async { sender.send(()) }));
        let _ = poll!(child.as_mut());
        sent.await.unwrap();
    });
}

#[test]
fn a_child_that_is_polled_once_starts_its_own_child_in_that_childs_context() {
    check((), || async {
        let (sender, sent) = oneshot::channel();
        let read = || cotask::TaskContext::read(|value: &u8| *value);
        let grandchild = Task::new(async move { sender.send(read()) }).with_value(7_u8);
        let mut child = pin!(Task::new(join(grandchild, never(Tally::default()))));
        let _ = poll!(child.as_mut());
        yield_now().await;
        assert_eq!(sent.await, Ok(Some(7)));
    });
}

#[test]
fn the_context_of_a_child_that_lost_a_race_is_let_go_before_its_parent_sleeps() {
    check((), || async {
        let (sender, dropped) = oneshot::channel::<()>();
        select(pin!(Task::ready(()).with_value(sender)), ready(())).await;
        dropped.await.unwrap_err();
    });
}

#[test]
fn a_descent_through_races_and_short_children_takes_linear_polls() {
    fn level(n: usize, polls: Tally) -> Task<()> {
        Task::new(async move {
            if n.is_multiple_of(2) {
                Task::ready(()).await;
            }
            if n > 0 {
                select(pin!(level(n - 1, polls.clone())), pin!(never(polls))).await;
            }
        })
    }

    const DEPTH: usize = scaled(8_000);
    for above in [WINDOW + 8, WINDOW + 9] {
        let polls = Tally::default();
        let root = beneath(above, level(DEPTH, polls.clone()));
        small_stack(|| Stepper::new(root).finish());
        assert!(polls.get() <= 8 * DEPTH, "{} polls", polls.get());
    }
}
