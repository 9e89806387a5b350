//! Deep tasks under foreign combinators, and those combinators between all the levels.

use std::future::pending;
use std::pin::pin;

use cotask::{Task, TaskExt, blocking_wait, promise};
use futures::future::{Either, join_all, select};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::support::chains::{beneath, sum, triangle};
use crate::support::stepper::Stepper;
use crate::support::tally::Tally;
use crate::support::{scaled_nesting, small_stack};

const DEEP: usize = scaled_nesting(100_000);

/// Awaits both tasks, and adds their values.
type Combinator = fn(Task<usize>, Task<usize>) -> Task<usize>;

fn joined(left: Task<usize>, right: Task<usize>) -> Task<usize> {
    Task::new(async {
        let (left, right) = futures::join!(left, right);
        left + right
    })
}

fn selected(left: Task<usize>, right: Task<usize>) -> Task<usize> {
    Task::new(async {
        match select(pin!(left), pin!(right)).await {
            Either::Left((first, other)) | Either::Right((first, other)) => first + other.await,
        }
    })
}

fn selected_in_a_loop(left: Task<usize>, right: Task<usize>) -> Task<usize> {
    Task::new(async {
        let (mut left, mut right, mut total) = (pin!(left.fuse()), pin!(right.fuse()), 0);
        loop {
            futures::select! {
                value = left => total += value,
                value = right => total += value,
                complete => return total,
            }
        }
    })
}

/// Races each task against one that never ends. The two selects above poll a loser again, which at
/// every level of a tower would take quadratic time with any kind of future.
fn raced(left: Task<usize>, right: Task<usize>) -> Task<usize> {
    Task::new(async {
        let never = || Task::new(pending());
        let left = select(pin!(left), pin!(never())).await.factor_first().0;
        left + select(pin!(never()), pin!(right)).await.factor_first().0
    })
}

fn all_joined(left: Task<usize>, right: Task<usize>) -> Task<usize> {
    Task::new(async { join_all([left, right]).await.into_iter().sum() })
}

fn unordered(left: Task<usize>, right: Task<usize>) -> Task<usize> {
    Task::new(async {
        // A set that has polled all of its members wakes itself. The third lets a tower come to rest.
        let mut set = FuturesUnordered::from_iter([left, right, Task::new(pending())]);
        set.next().await.unwrap() + set.next().await.unwrap()
    })
}

fn boxed(left: Task<usize>, right: Task<usize>) -> Task<usize> {
    Task::new(async { left.boxed().await + right.boxed().await })
}

/// `combine` at each of `depth` levels, with the chain on its left and right by turns.
fn tower(depth: usize, combine: Combinator, drops: Tally, leaf: Task<usize>) -> Task<usize> {
    if depth == 0 {
        return leaf;
    }
    Task::new(async move {
        let _local = drops.bump_on_drop();
        let (rest, one) = (tower(depth - 1, combine, drops, leaf), Task::ready(1));
        if depth % 4 < 2 { combine(rest, one).await } else { combine(one, rest).await }
    })
}

fn two_deep_tasks_are_woken_in_either_order(combine: Combinator) {
    for (depth, is_reversed) in [(0, false), (0, true), (50, false), (50, true)] {
        let [(first, left), (second, right)] = [promise(), promise()];
        let [left, right] = [left, right].map(|value| beneath(DEEP / 4, Task::from(value)));
        let mut both = Stepper::suspended(beneath(depth, combine(left, right)));
        let (early, late) = if is_reversed { (second, first) } else { (first, second) };
        small_stack(move || early.set_value(1)).unwrap();
        assert!(both.run().is_pending());
        small_stack(move || late.set_value(2)).unwrap();
        assert_eq!(both.finish(), 3);
    }
    assert_eq!(blocking_wait(combine(sum(DEEP), sum(DEEP))), 2 * triangle(DEEP));
}

fn a_tower_is_woken_from_another_thread(combine: Combinator) {
    let (promise, value) = promise();
    let chain = Stepper::suspended(tower(DEEP, combine, Tally::default(), Task::from(value)));
    small_stack(move || promise.set_value(0)).unwrap();
    assert_eq!(chain.finish(), DEEP);
}

fn a_tower_is_dropped_or_unwound(combine: Combinator) {
    let (depth, drops) = (DEEP / 5, Tally::default());
    drop(Stepper::suspended(tower(depth, combine, drops.clone(), Task::new(pending()))));
    assert_eq!(drops.get(), depth);

    let failing = tower(depth, combine, drops.clone(), Task::new(async { panic!("at the leaf") }));
    assert_eq!(blocking_wait(failing.await_try()).unwrap_err().to_string(), "at the leaf");
    assert_eq!(drops.get(), 2 * depth);
}

/// Makes a module of each check, with a test for each combinator.
macro_rules! cases {
    ($($check:ident: $($combinator:ident),+;)+) => {$(
        mod $check {$(
            #[test]
            fn $combinator() {
                super::small_stack(|| super::$check(super::$combinator));
            }
        )+}
    )+};
}

cases! {
    two_deep_tasks_are_woken_in_either_order:
        joined, selected, selected_in_a_loop, all_joined, unordered, boxed;
    a_tower_is_woken_from_another_thread: joined, raced, all_joined, unordered, boxed;
    a_tower_is_dropped_or_unwound: joined, raced, all_joined, unordered, boxed;
}
