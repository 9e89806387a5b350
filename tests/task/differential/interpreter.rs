//! Runs a program with either kind of future, and records what it does.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use cotask::{Task, yield_now};
use futures::future::{BoxFuture, Either, select};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, join, poll};

use super::clock::Clock;
use super::program::{Node, Program, Step};
use crate::support::stepper::Stepper;
use crate::support::tally::{Journal, on_drop};

pub trait Flavour: 'static {
    type Child: Future<Output = u64> + Send;

    fn wrap(future: impl Future<Output = u64> + Send + 'static) -> Self::Child;
}

pub struct Tasks;

impl Flavour for Tasks {
    type Child = Task<u64>;

    fn wrap(future: impl Future<Output = u64> + Send + 'static) -> Self::Child {
        Task::new(future)
    }
}

pub struct Boxed;

impl Flavour for Boxed {
    type Child = BoxFuture<'static, u64>;

    fn wrap(future: impl Future<Output = u64> + Send + 'static) -> Self::Child {
        Box::pin(future)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Started { node: u64 },
    Returned { node: u64, value: u64 },
    LocalDropped { node: u64, parent: u64 },
    CaptureDropped { node: u64 },
}

#[derive(Debug, PartialEq)]
pub struct Run {
    /// The value, or the node that panicked, unless the program was dropped.
    pub result: Option<Result<u64, u64>>,
    /// Each with its time.
    pub events: Vec<(u64, Event)>,
}

struct World {
    clock: Clock,
    events: Journal<(u64, Event)>,
}

impl World {
    fn note(&self, event: Event) {
        self.events.note((self.clock.now(), event));
    }

    fn note_on_drop(self: &Arc<Self>, event: Event) -> impl Send + use<> {
        let world = self.clone();
        on_drop(move || world.note(event))
    }
}

pub fn run<F: Flavour>(program: &Program) -> Run {
    let world = Arc::new(World { clock: Clock::default(), events: Journal::new() });
    let mut root = Stepper::new(catching(call::<F>(&program.root, 0, &world)));
    let result = (0..=program.patience).find_map(|alarms| {
        if alarms > 0 {
            world.clock.advance();
        }
        if let Poll::Ready(result) = root.run() { Some(result) } else { None }
    });
    drop(root);
    Run { result, events: world.events.entries() }
}

async fn catching(future: impl Future<Output = u64>) -> Result<u64, u64> {
    AssertUnwindSafe(future).catch_unwind().await.map_err(|payload| *payload.downcast().unwrap())
}

fn call<F: Flavour>(node: &Arc<Node>, parent: u64, world: &Arc<World>) -> F::Child {
    let capture = world.note_on_drop(Event::CaptureDropped { node: node.id });
    let (padding, node, world) = (node.padding, node.clone(), world.clone());
    let body = F::wrap(async move {
        let _capture = capture;
        world.note(Event::Started { node: node.id });
        let _local = world.note_on_drop(Event::LocalDropped { node: node.id, parent });
        if let Some(delay) = node.delay {
            world.clock.sleep(delay).await;
        }
        if node.warms_up {
            F::wrap(async { 0 }).await;
        }
        let value = mix(node.id, perform::<F>(&node, &world).await);
        world.note(Event::Returned { node: node.id, value });
        value
    });
    (0..padding).fold(body, |inner, _| F::wrap(inner))
}

async fn perform<F: Flavour>(node: &Node, world: &Arc<World>) -> u64 {
    let call = |child| call::<F>(child, node.id, world);
    match &node.step {
        Step::Return => 0,
        Step::Yield => yield_now().map(|()| 0).await,
        Step::Panic => resume_unwind(Box::new(node.id)),
        Step::Catch(child) => catching(call(child)).await.unwrap_or_else(|thrower| thrower),
        Step::DropUnstarted(child) => {
            drop(call(child));
            0
        }
        Step::PollThenAwait(child) => {
            let mut child = pin!(call(child));
            if let Poll::Ready(value) = poll!(child.as_mut()) { value } else { child.await }
        }
        Step::PollThenDrop(child) => poll!(pin!(call(child))).is_ready().into(),
        Step::Timeout(limit, child) => {
            let (child, alarm) = (call(child), world.clock.sleep(*limit).map(|()| 0));
            if limit % 2 == 0 { race(child, alarm).await } else { race(alarm, child).await }
        }
        Step::Sequence([first, second]) => {
            let first = call(first).await;
            mix(first, call(second).await)
        }
        Step::Join([left, right]) => {
            let (left, right) = join!(call(left), call(right));
            mix(left, right)
        }
        Step::Unordered([left, right]) => {
            let both = FuturesUnordered::from_iter([call(left), call(right)]);
            both.fold(0, |all, value| async move { all ^ value }).await
        }
        Step::Select([left, right]) => race(call(left), call(right)).await,
    }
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
