//! A child has suspended with a chain beneath it. Its parent may do anything to it that safe code can.

use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::{mem, thread};

use cotask::{ScopedTask, Task, blocking_wait, promise, task_block, yield_now};
use futures::executor::block_on;
use futures::future::{Either, select};
use futures::poll;

use crate::support::chains::{beneath, sum, triangle};
use crate::support::stepper::Stepper;
use crate::support::tally::{Journal, Tally};
use crate::{at_every_depth, check};

/// Gives `value` after two suspensions, from beneath a chain of its own.
fn slow(value: usize) -> Task<usize> {
    let leaf = Task::new(async move {
        yield_now().await;
        yield_now().await;
        value
    });
    beneath(40, leaf)
}

/// Never ends, and counts its steps.
fn restless(steps: &Tally) -> Task<usize> {
    let steps = steps.clone();
    Task::new(async move {
        loop {
            steps.bump();
            yield_now().await;
        }
    })
}

async fn half_poll(child: Pin<&mut Task<usize>>) {
    assert!(poll!(child).is_pending());
}

fn on_scoped_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[test]
fn a_half_polled_child_is_awaited_in_the_same_poll() {
    check(1, || async {
        let mut child = pin!(slow(1));
        half_poll(child.as_mut()).await;
        child.await
    });
}

#[test]
fn a_half_polled_child_is_moved_and_awaited_directly() {
    check(1, || {
        task_block!(Task, async {
            let mut child = slow(1);
            assert!(poll!(&mut child).is_pending());
            child.await
        })
    });
}

#[test]
fn a_child_that_is_polled_once_starts_while_its_parent_waits_for_something_else() {
    check((), || async {
        let (sender, sent) = futures::channel::oneshot::channel();
        let mut child = beneath(40, Task::new(async { sender.send(()) }));
        assert!(poll!(&mut child).is_ready());
        sent.await.unwrap();
    });
}

#[test]
fn a_half_polled_child_is_awaited_after_a_sibling() {
    check(1 + triangle(50), || async {
        let mut child = pin!(slow(1));
        half_poll(child.as_mut()).await;
        sum(50).await + child.await
    });
}

#[test]
fn a_half_polled_child_is_blocked_on() {
    check(3, || async {
        let (mut first, mut second) = (pin!(slow(1)), pin!(slow(2)));
        half_poll(first.as_mut()).await;
        let first = block_on(first);
        half_poll(second.as_mut()).await;
        first + blocking_wait(second)
    });
}

#[test]
fn a_fresh_child_is_blocked_on() {
    check(3, || async { block_on(slow(1)) + blocking_wait(slow(2)) });
}

#[test]
fn a_half_polled_child_is_finished_on_a_scoped_thread() {
    check(1, || async {
        let mut child = pin!(slow(1));
        half_poll(child.as_mut()).await;
        on_scoped_thread(|| block_on(child))
    });
}

#[test]
fn a_child_is_polled_on_a_scoped_thread_with_its_parents_waker() {
    check(1, || async {
        let mut child = pin!(slow(1));
        half_poll(child.as_mut()).await;
        poll_fn(|cx| {
            let waker = cx.waker();
            on_scoped_thread(|| child.as_mut().poll(&mut Context::from_waker(waker)))
        })
        .await
    });
}

#[test]
fn a_half_polled_child_is_replaced_in_place() {
    check(2, || async {
        let mut child = pin!(slow(1));
        half_poll(child.as_mut()).await;
        child.set(slow(2));
        child.await
    });
}

#[test]
fn a_half_polled_child_is_replaced_on_a_scoped_thread() {
    check(2, || async {
        let mut child = pin!(slow(1));
        half_poll(child.as_mut()).await;
        on_scoped_thread(|| child.set(slow(2)));
        child.await
    });
}

#[test]
fn a_child_is_replaced_after_it_has_advanced() {
    check(2, || async {
        let mut child = pin!(restless(&Tally::default()));
        select(child.as_mut(), pin!(slow(1))).await;
        child.set(slow(2));
        child.await
    });
}

#[test]
fn a_child_that_is_polled_once_and_dropped_never_runs_again() {
    check(0, || async {
        let steps = Tally::default();
        half_poll(pin!(restless(&steps))).await;
        let at_the_drop = steps.get();
        slow(0).await + steps.get() - at_the_drop
    });
}

#[test]
fn a_child_that_its_parent_passes_over_stops() {
    check(0, || async {
        let steps = Tally::default();
        let mut loser = pin!(restless(&steps));
        select(loser.as_mut(), pin!(slow(0))).await;
        let when_passed_over = steps.get();
        assert!(when_passed_over > 0);
        slow(0).await + steps.get() - when_passed_over
    });
}

#[test]
fn a_child_that_never_ends_does_not_hold_up_a_parent_that_has_moved_on() {
    check(1, || async {
        let mut stuck = pin!(Task::new(pending()));
        half_poll(stuck.as_mut()).await;
        yield_now().await;
        slow(1).await
    });
}

#[test]
fn a_child_that_was_polled_with_a_foreign_waker_takes_its_parents_later() {
    check(1, || async {
        let mut child = pin!(slow(1));
        assert!(child.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        child.await
    });
}

#[test]
fn a_child_that_is_polled_with_a_foreign_waker_wakes_that_waker() {
    check(1, || async {
        let (promise, value) = promise();
        let mut child = pin!(beneath(40, Task::from(value)));
        half_poll(child.as_mut()).await;
        let child = Stepper::suspended(child);
        promise.set_value(1).unwrap();
        child.finish()
    });
}

#[test]
fn a_fresh_child_that_lies_in_its_parents_frame_is_blocked_on() {
    check(1, || async {
        let child = pin!(slow(1));
        yield_now().await;
        Stepper::new(child).finish()
    });
}

#[test]
fn a_yield_beside_a_ready_child_gives_control_back() {
    at_every_depth(|depth| {
        let parent = Task::new(async { futures::join!(Task::ready(1), yield_now()).0 });
        let mut chain = Stepper::new(beneath(depth, parent));
        assert!(chain.poll().is_pending());
        assert_eq!(chain.finish(), 1);
    });
}

#[test]
fn a_loop_that_yields_through_a_clone_of_its_waker_gives_control_back() {
    at_every_depth(|depth| {
        let parent = Task::new(async {
            for _ in 0..1000 {
                let mut yielding = yield_now();
                let through_a_clone = poll_fn(|cx| {
                    Pin::new(&mut yielding).poll(&mut Context::from_waker(&cx.waker().clone()))
                });
                futures::join!(Task::ready(()), through_a_clone);
            }
        });
        assert!(Stepper::new(beneath(depth, parent)).poll().is_pending());
    });
}

#[test]
fn a_signal_beside_a_deep_child_wakes_the_frame_that_holds_it() {
    at_every_depth(|depth| {
        for is_signal_first in [false, true] {
            let (promise, signal) = promise();
            let parent = Task::new(async move {
                let (mut stuck, mut signal) = (pin!(beneath(100, Task::new(pending()))), signal);
                let (stuck, signal) = (Either::Left(&mut stuck), Either::Right(&mut signal));
                let race =
                    if is_signal_first { select(signal, stuck) } else { select(stuck, signal) };
                race.await.factor_first().0
            });
            let chain = Stepper::suspended(beneath(depth, parent));
            promise.set_value(4).unwrap();
            assert_eq!(chain.finish(), 4);
        }
    });
}

#[test]
fn a_waker_that_is_cloned_on_scoped_threads_wakes_its_frame_and_outlives_it() {
    at_every_depth(|depth| {
        let (wakers, signals) = (Journal::new(), Tally::default());
        let (lent, seen) = (wakers.clone(), signals.clone());
        let signal = poll_fn(move |cx| {
            let waker = cx.waker();
            let keep = || lent.note(waker.clone());
            thread::scope(|scope| _ = (scope.spawn(keep), scope.spawn(keep)));
            if seen.get() > 0 { Poll::Ready(()) } else { Poll::Pending }
        });
        let parent = Task::new(async {
            matches!(select(pin!(Task::new(pending::<()>())), signal).await, Either::Right(_))
        });
        let chain = Stepper::suspended(beneath(depth, parent));
        signals.bump();
        wakers.entries().pop().unwrap().wake();
        assert!(chain.finish());
        wakers.entries().into_iter().for_each(Waker::wake);
    });
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "it leaks on purpose")]
fn a_forgotten_child_is_never_touched_again() {
    check(0, || async {
        let steps = Tally::default();
        let mut owning = restless(&steps).boxed();
        let mut borrowing = ScopedTask::new(async { restless(&steps).await }).boxed();
        assert!(poll!(&mut owning).is_pending() && poll!(&mut borrowing).is_pending());
        mem::forget((owning, borrowing));
        let when_forgotten = steps.get();
        slow(0).await + steps.get() - when_forgotten
    });
}
