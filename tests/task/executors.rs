//! Where a task runs and what is queued, seen through an executor that a user could write.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::thread;

use cotask::{
    CpuThreadPool, Executor, ExecutorRef, Runnable, SemiFuture, Task, TaskExt, blocking_wait,
    current_executor, promise, yield_now,
};

use crate::at_every_depth;
use crate::support::chains::{beneath, sum};
use crate::support::stepper::Stepper;
use crate::support::tally::{Journal, Tally, on_drop};
use crate::support::{scaled, watchdog};

#[derive(Default)]
struct Queue(Mutex<VecDeque<Runnable>>);

impl Executor for Queue {
    fn submit(&self, runnable: Runnable) {
        self.0.lock().unwrap().push_back(runnable);
    }
}

impl Queue {
    fn new() -> Arc<Self> {
        Arc::default()
    }

    fn pop(&self) -> Option<Runnable> {
        self.0.lock().unwrap().pop_front()
    }

    /// Runs runnables until there are none, and counts them.
    fn drain(&self) -> usize {
        std::iter::from_fn(|| self.pop()).map(Runnable::run).count()
    }
}

fn which_executor() -> Task<Option<ExecutorRef>> {
    Task::new(async { current_executor() })
}

#[track_caller]
fn value_of<T>(ended: SemiFuture<T>) -> T {
    Stepper::new(ended).finish()
}

#[test]
fn awaited_children_inherit_the_executor_and_queue_nothing() {
    let queue = Queue::new();
    let started = beneath(scaled(50_000), which_executor()).schedule_on(&queue).start();
    assert!(!started.is_ready(), "starting only queues");
    assert_eq!(queue.drain(), 1);
    assert_eq!(value_of(started), Some(ExecutorRef::new(&queue)));
}

#[test]
fn a_hop_is_one_runnable_there_and_one_back_whether_it_returns_or_panics() {
    at_every_depth(|depth| {
        for fails in [false, true] {
            let (home, away) = (Queue::new(), Queue::new());
            let child = Task::new(async move { assert!(!fails) }).schedule_on(&away);
            let parent =
                Task::new(async { (child.await_try().await.is_err(), current_executor()) });
            let started = beneath(depth, parent).schedule_on(&home).start();
            assert_eq!([away.drain(), home.drain(), away.drain(), home.drain()], [0, 1, 1, 1]);
            assert_eq!(value_of(started), (fails, Some(ExecutorRef::new(&home))));
        }
    });
}

#[test]
fn a_child_that_is_scheduled_on_its_parents_executor_is_still_queued() {
    let queue = Queue::new();
    let started = Task::new(sum(3).schedule_on(&queue)).schedule_on(&queue).start();
    assert_eq!(queue.drain(), 3);
    assert_eq!(value_of(started), 6);
}

#[test]
fn after_a_child_on_another_pool_the_parent_is_back_on_its_own() {
    watchdog(|| {
        let (home, away) = (CpuThreadPool::new(1), CpuThreadPool::new(1));
        let child = which_executor().schedule_on(&away);
        let parent = Task::new(async {
            let before = thread::current().id();
            (child.await, current_executor(), thread::current().id() == before)
        });
        let expected = (Some(away.executor()), Some(home.executor()), true);
        assert_eq!(blocking_wait(parent.schedule_on(&home)), expected);
    });
}

#[test]
fn a_scheduled_childs_locals_are_dropped_on_its_executor_before_its_parent_goes_on() {
    for fails in [false, true] {
        let (home, away, places) = (Queue::new(), Queue::new(), Journal::new());
        let noted = places.clone();
        let capture = on_drop(move || noted.note(current_executor()));
        let child = Task::new(std::future::poll_fn(move |_| {
            let _kept = &capture;
            assert!(!fails);
            std::task::Poll::Ready(())
        }));
        let started = Task::new(child.schedule_on(&away).await_try()).schedule_on(&home).start();
        assert_eq!([home.drain(), away.drain()], [1, 1]);
        assert_eq!(places.entries(), [Some(ExecutorRef::new(&away))]);
        home.drain();
        assert_eq!(value_of::<cotask::Try<()>>(started).is_err(), fails);
    }
}

#[test]
fn a_wake_queues_the_task_instead_of_polling_it() {
    at_every_depth(|depth| {
        let (queue, (promise, value)) = (Queue::new(), promise());
        let started = beneath(depth, Task::from(value)).schedule_on(&queue).start();
        queue.drain();
        thread::spawn(move || promise.set_value(3)).join().unwrap().unwrap();
        assert!(!started.is_ready());
        assert_eq!((queue.drain(), value_of(started)), (1, 3));
    });
}

#[test]
fn awaiting_a_result_that_is_there_queues_nothing() {
    let (queue, (promise, value)) = (Queue::new(), promise());
    promise.set_value(3).unwrap();
    let started = Task::from(value).schedule_on(&queue).start();
    assert_eq!((queue.drain(), value_of(started)), (1, 3));
}

#[test]
fn many_wakes_queue_one_runnable_and_a_wake_after_the_end_queues_none() {
    let (queue, wakers) = (Queue::new(), Journal::new());
    let noted = wakers.clone();
    let started = ExecutorRef::new(&queue).spawn(std::future::poll_fn(move |cx| {
        noted.note(cx.waker().clone());
        if noted.entries().len() == 2 { ().into() } else { std::task::Poll::Pending }
    }));
    queue.drain();
    for expected in [1, 0] {
        (0..5).for_each(|_| wakers.entries()[0].wake_by_ref());
        assert_eq!(queue.drain(), expected);
    }
    assert!(started.is_ready());
}

#[test]
fn a_yield_goes_to_the_back_of_the_queue() {
    let (queue, turns) = (Queue::new(), Journal::new());
    for name in ["a", "b"] {
        let turns = turns.clone();
        ExecutorRef::new(&queue).spawn(async move {
            turns.note(name);
            yield_now().await;
            turns.note(name);
        });
    }
    queue.drain();
    assert_eq!(turns.entries(), ["a", "b", "a", "b"]);
}

#[test]
fn a_runnable_that_is_dropped_unrun_cancels_its_task() {
    for steps in 0..2 {
        let (queue, drops) = (Queue::new(), Tally::default());
        let capture = drops.bump_on_drop();
        let started = ExecutorRef::new(&queue).spawn(async move {
            let _capture = capture;
            yield_now().await;
        });
        (0..steps).for_each(|_| queue.pop().unwrap().run());
        drop(queue.pop().unwrap());
        let exception = watchdog(|| blocking_wait(started.await_try())).unwrap_err();
        assert!(exception.is_cancelled() && !exception.is_panic());
        assert_eq!(drops.get(), 1);
    }
}

#[test]
fn a_plain_await_of_a_cancelled_task_panics_with_the_reason() {
    let queue = Queue::new();
    let started = sum(1).schedule_on(&queue).start();
    drop(queue.pop());
    let exception = watchdog(|| blocking_wait(Task::from(started).await_try())).unwrap_err();
    assert!(exception.is_panic() && exception.to_string().contains("cancelled"));
}

#[test]
fn references_are_equal_if_they_name_the_same_executor() {
    let queue = Queue::new();
    let erased: Arc<dyn Executor> = queue.clone();
    let reference = ExecutorRef::new(&queue);
    assert_eq!(ExecutorRef::new(&erased), reference);
    let hasher = RandomState::new();
    assert_eq!(hasher.hash_one(ExecutorRef::new(&erased)), hasher.hash_one(&reference));
    assert_eq!(ExecutorRef::new(&reference), reference);
    assert_ne!(ExecutorRef::new(&Queue::new()), reference);
    assert_eq!(current_executor(), None);
}

#[test]
fn dropping_a_runnable_does_not_poll_its_task_in_place_even_to_hand_it_a_result() {
    let (home, away) = (Queue::new(), Queue::new());
    let child = sum(3).schedule_on(&away);
    let started = ExecutorRef::new(&home).spawn(async { (child.await, thread::current().id()) });
    assert_eq!([home.drain(), away.drain()], [1, 1]);
    drop(home.pop().unwrap());
    let (value, place) = watchdog(|| blocking_wait(started));
    assert_eq!(value, 6);
    assert_ne!(place, thread::current().id());
}
