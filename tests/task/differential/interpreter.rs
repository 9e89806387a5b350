//! Runs a program with either kind of future, and records what it does.
#![expect(clippy::redundant_async_block, reason = "the block makes an await indirect")]

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::thread;

use cotask::TaskContext;
use futures::FutureExt;
use futures::future::{Either, select};

use super::clock::Clock;
use super::program::{Node, Program};
use crate::support::stepper::Stepper;
use crate::support::tally::{Journal, on_drop};

tokio::task_local! {
    static TASK_LOCAL: u64;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Started { node: u64 },
    Returned { node: u64, value: u64 },
    LocalDropped { node: u64 },
    CaptureDropped { node: u64 },
    PaddingDropped { node: u64, level: usize },
}

/// An event, and all that its code could see.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    event: Event,
    time: u64,
    task_local: Option<u64>,
    context: Option<u64>,
    is_panicking: bool,
}

#[derive(Debug, PartialEq)]
pub struct Run {
    /// The value, or the node that panicked, unless the program was dropped.
    pub result: Option<Result<u64, u64>>,
    pub records: Vec<Record>,
}

pub struct World {
    clock: Clock,
    records: Journal<Record>,
}

impl World {
    fn note(&self, event: Event) {
        self.records.note(Record {
            event,
            time: self.clock.now(),
            task_local: TASK_LOCAL.try_get().ok(),
            context: TaskContext::read(|value: &u64| *value),
            is_panicking: thread::panicking(),
        });
    }

    fn note_on_drop(self: &Arc<Self>, event: Event) -> impl Send + use<> {
        let world = self.clone();
        on_drop(move || world.note(event))
    }
}

pub fn run<F: Future<Output = u64>>(
    program: &Program,
    call: fn(&Arc<Node>, &Arc<World>) -> F,
) -> Run {
    let world = Arc::new(World { clock: Clock::default(), records: Journal::new() });
    let mut root = Stepper::new(catching(call(&program.root, &world)));
    let result = (0..=program.patience).find_map(|alarms| {
        if alarms > 0 {
            world.clock.advance();
        }
        if let Poll::Ready(result) = root.run() { Some(result) } else { None }
    });
    drop(root);
    Run { result, records: world.records.entries() }
}

/// A module whose `call` runs a node, with `$wrap` around each async block to give a `$child`.
macro_rules! interpreter {
    ($name:ident, $child:ty, $wrap:path) => {
        pub mod $name {
            use std::panic::resume_unwind;

            use cotask::{TaskExt, yield_now};
            use futures::stream::FuturesUnordered;
            use futures::{StreamExt, join, poll};

            use super::super::program::Step;
            use super::*;

            pub fn call(node: &Arc<Node>, world: &Arc<World>) -> $child {
                let body = perform(node.clone(), world.clone());
                (1..=node.padding.levels).fold(body, |inner, level| {
                    let is_direct = level % node.padding.indirect_every != 0;
                    let (event, world) =
                        (Event::PaddingDropped { node: node.id, level }, world.clone());
                    $wrap!(async move {
                        let _local = (level % 5 == 0).then(|| world.note_on_drop(event));
                        if is_direct { inner.await } else { async { inner.await }.await }
                    })
                })
            }

            fn perform(node: Arc<Node>, world: Arc<World>) -> $child {
                let capture = world.note_on_drop(Event::CaptureDropped { node: node.id });
                $wrap!(async move {
                    let _capture = capture;
                    world.note(Event::Started { node: node.id });
                    let _local = world.note_on_drop(Event::LocalDropped { node: node.id });
                    if let Some(delay) = node.delay {
                        world.clock.sleep(delay).await;
                    }
                    let call = |child| call(child, &world);
                    let value = match &node.step {
                        Step::Return => 0,
                        Step::Yield => yield_now().map(|()| 0).await,
                        Step::Panic => resume_unwind(Box::new(node.id)),
                        Step::Catch(child) => catching(call(child)).await.unwrap_or_else(|id| id),
                        Step::AwaitTry(child) => {
                            let result = call(child).await_try().await;
                            result.unwrap_or_else(|panic| *panic.into_panic().downcast().unwrap())
                        }
                        Step::WithValue(child) => call(child).with_value(node.id).await,
                        Step::WithTaskLocal(child) => TASK_LOCAL.scope(node.id, call(child)).await,
                        Step::NowOrNever(child) => call(child).now_or_never().unwrap_or(1),
                        Step::DropUnstarted(child) => {
                            drop(call(child));
                            0
                        }
                        Step::PollThenAwait(child) => {
                            let mut child = call(child);
                            match poll!(&mut child) {
                                Poll::Ready(value) => value,
                                Poll::Pending => child.await,
                            }
                        }
                        Step::PollThenDrop(child) => poll!(call(child)).is_ready().into(),
                        Step::Timeout(limit, child) => {
                            let (child, alarm) =
                                (call(child), world.clock.sleep(*limit).map(|()| 0));
                            if limit % 2 == 0 {
                                race(child, alarm).await
                            } else {
                                race(alarm, child).await
                            }
                        }
                        Step::Sequence([first, second]) => {
                            mix(call(first).await, call(second).await)
                        }
                        Step::Join([left, right]) => {
                            let (left, right) = join!(call(left), call(right));
                            mix(left, right)
                        }
                        Step::Unordered([left, right]) => {
                            let both = FuturesUnordered::from_iter([call(left), call(right)]);
                            both.fold(0, |all, value| async move { mix(all, value) }).await
                        }
                        Step::Select([left, right]) => race(call(left), call(right)).await,
                    };
                    world.note(Event::Returned { node: node.id, value });
                    mix(node.id, value)
                })
            }
        }
    };
}

macro_rules! box_pin {
    ($block:expr) => {
        Box::pin($block)
    };
}

interpreter!(tasks, cotask::Task<u64>, cotask::task_block);
interpreter!(boxed, futures::future::BoxFuture<'static, u64>, box_pin);

async fn catching(future: impl Future<Output = u64>) -> Result<u64, u64> {
    AssertUnwindSafe(future).catch_unwind().await.map_err(|payload| *payload.downcast().unwrap())
}

async fn race(left: impl Future<Output = u64>, right: impl Future<Output = u64>) -> u64 {
    match select(pin!(left), pin!(right)).await {
        Either::Left((value, _)) => mix(1, value),
        Either::Right((value, _)) => mix(2, value),
    }
}

fn mix(left: u64, right: u64) -> u64 {
    left.wrapping_mul(1_000_003).wrapping_add(right)
}
