//! Values that a task inherits, against `tokio::task_local!`.

use std::hint::black_box;
use std::sync::Arc;

use cotask::{TaskContext, TaskExt};

use crate::Group::Operations;
use crate::runtimes::{Boxes, Nest, Tasks};
use crate::tasks::{ready_task, sum_below, sum_each};
use crate::{Probe, Row};

const COUNT: u64 = 200_000;
/// Unlike a task-local, a context can be inherited, for which it may take twice as long.
const GOAL: f64 = 0.5;

struct Value<const KEY: u8>(u64);

tokio::task_local! {
    static SHARED: Arc<Value<0>>;
    static FIRST: Value<0>;
    static SECOND: Value<1>;
    static THIRD: Value<2>;
    static FOURTH: Value<3>;
}

pub fn rows() -> Vec<Row> {
    vec![
        Operations
            .row("context_get", "get an `Arc` of the oldest of four values")
            .lead(GOAL)
            .cotask(|| {
                let get = || TaskContext::current().get::<Value<0>>().expect("set").0;
                time_reads(move || Tasks::block_on(with_four(reads([get]))))
            })
            .peer("task_local", || {
                let get = || SHARED.get().0;
                time_reads(move || Boxes::block_on(SHARED.scope(Arc::new(Value(1)), reads([get]))))
            }),
        Operations
            .row("context_read", "read each of four values in place")
            .lead(GOAL)
            .cotask(|| {
                let each = [read::<0>, read::<1>, read::<2>, read::<3>];
                time_reads(move || Tasks::block_on(with_four(reads(each))))
            })
            .peer("task_local", || {
                time_reads(|| {
                    let reads = reads([
                        || FIRST.with(|value| value.0),
                        || SECOND.with(|value| value.0),
                        || THIRD.with(|value| value.0),
                        || FOURTH.with(|value| value.0),
                    ]);
                    let reads = THIRD.scope(Value(1), FOURTH.scope(Value(1), reads));
                    Boxes::block_on(FIRST.scope(Value(1), SECOND.scope(Value(1), reads)))
                })
            }),
        Operations
            .row("context_set", "await a child with a fifth value of its own")
            .lead(GOAL)
            .cotask(|| {
                let child = |i| ready_task::<Tasks>(i).with_value(Value::<4>(i));
                time_children(move || Tasks::block_on(with_four(sum_each(COUNT, child))))
            })
            .peer("task_local", || {
                let child = |i| SHARED.scope(Arc::new(Value(i)), ready_task::<Boxes>(i));
                time_children(move || Boxes::block_on(sum_each(COUNT, child)))
            })
            .reference("task_local-unshared", || {
                let child = |i| FIRST.scope(Value(i), ready_task::<Boxes>(i));
                time_children(move || Boxes::block_on(sum_each(COUNT, child)))
            }),
    ]
}

fn with_four<F: Future>(future: F) -> impl Future<Output = F::Output> {
    let two = TaskContext::new().with(Value::<0>(1)).with(Value::<1>(1));
    future.with_context(two.with(Value::<2>(1)).with(Value::<3>(1)))
}

fn read<const KEY: u8>() -> u64 {
    TaskContext::read(|value: &Value<KEY>| value.0).expect("set")
}

/// Each read is a call, or the compiler would lift a `task_local!`'s out of the loop.
async fn reads<const N: usize>(each: [fn() -> u64; N]) -> u64 {
    let repeat = |read: fn() -> u64| (0..COUNT / N as u64).map(|_| read()).sum::<u64>();
    black_box(each).map(repeat).iter().sum()
}

/// Every read must find the value 1.
fn time_reads(run: impl FnMut() -> u64 + 'static) -> Probe {
    Probe::timed(COUNT, COUNT, run)
}

fn time_children(run: impl FnMut() -> u64 + 'static) -> Probe {
    Probe::timed(COUNT, sum_below(COUNT), run)
}
