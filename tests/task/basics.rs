//! Laziness, values, the order of drops, and being an ordinary future.

use std::future::{Ready, pending, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;
use std::thread;

use cotask::{CpuThreadPool, Exception, ScopedTask, Task, blocking_wait, promise, yield_now};
use futures::executor::block_on;

use crate::at_every_depth;
use crate::support::chains::{beneath, sum, triangle};
use crate::support::stepper::Stepper;
use crate::support::tally::{Journal, Tally};
use crate::support::{scaled, watchdog};

fn add(a: i32, b: i32) -> Task<i32> {
    Task::new(async move { a + b })
}

fn compose() -> Task<i32> {
    Task::new(async { add(add(1, 2).await, 10).await })
}

#[test]
fn tasks_compose_on_a_pool() {
    watchdog(|| assert_eq!(blocking_wait(compose().schedule_on(&CpuThreadPool::new(4))), 13));
}

#[test]
fn a_task_without_a_value_runs_once() {
    let runs = Tally::default();
    let counted = runs.clone();
    let task: Task<()> = Task::new(async move { _ = counted.bump() });
    assert_eq!(runs.get(), 0);
    blocking_wait(task);
    assert_eq!(runs.get(), 1);
}

#[test]
fn dropping_an_unstarted_task_only_drops_its_captures() {
    watchdog(|| {
        let (pool, journal) = (CpuThreadPool::new(1), Journal::new());
        let task = |name| {
            let (capture, journal) = (journal.note_on_drop(name), journal.clone());
            Task::new(async move {
                let _capture = capture;
                journal.note("ran");
            })
        };
        drop(task("plain"));
        drop(task("bound").schedule_on(&pool));
        assert_eq!(journal.entries(), ["plain", "bound"]);
        pool.join();
        assert_eq!(journal.entries(), ["plain", "bound"]);
    });
}

#[test]
fn a_task_becomes_a_semi_future_and_a_task_again() {
    watchdog(|| {
        let (first, second) = (CpuThreadPool::new(1), CpuThreadPool::new(1));
        let again = Task::from(compose().schedule_on(&first).start());
        assert_eq!(blocking_wait(again.schedule_on(&second)), 13);
    });
}

#[test]
fn a_task_is_made_from_anything_that_can_be_awaited() {
    struct Answer;

    impl IntoFuture for Answer {
        type Output = u8;
        type IntoFuture = Ready<u8>;

        fn into_future(self) -> Ready<u8> {
            ready(42)
        }
    }

    assert_eq!(blocking_wait(Task::new(Answer)), 42);
    assert_eq!(blocking_wait(Task::ready("done")), "done");
    assert_eq!(blocking_wait(ScopedTask::from(compose())), 13);
}

#[test]
fn frames_and_outputs_of_any_size_and_alignment_arrive_whole() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(256))]
    struct Aligned(u8);

    fn round_trip<T: Copy + PartialEq + Send + Sync + 'static>(depth: usize, value: T) -> bool {
        let task = Task::new(async move {
            let held = &value;
            yield_now().await;
            assert!(std::ptr::from_ref(held).is_aligned());
            *held
        });
        blocking_wait(beneath(depth, task)) == value
    }

    at_every_depth(|depth| {
        assert!(round_trip(depth, ()));
        assert!(round_trip(depth, u128::MAX - 1));
        assert!(round_trip(depth, Aligned(7)));
        assert!(round_trip(depth, [9_u8; 1500]));
    });
}

#[test]
fn a_childs_locals_and_captures_are_gone_before_its_parent_goes_on() {
    at_every_depth(|depth| {
        let journal = Journal::new();
        let (notes, capture) = (journal.clone(), journal.note_on_drop("capture"));
        let parent = Task::new(async move {
            // Unlike an async block, this keeps its capture until it is dropped.
            let mut child = std::pin::pin!(Task::new(std::future::poll_fn(move |_| {
                let _kept = &capture;
                Poll::Ready(())
            })));
            child.as_mut().await;
            notes.note("parent went on");
        });
        blocking_wait(beneath(depth, parent));
        assert_eq!(journal.entries(), ["capture", "parent went on"]);
    });
}

#[test]
fn a_task_runs_under_a_foreign_executor() {
    at_every_depth(|depth| {
        let leaf = Task::new(async {
            yield_now().await;
            cotask::current_executor()
        });
        assert_eq!(block_on(beneath(depth, leaf)), None);
    });
}

#[test]
fn suspended_tasks_can_be_polled_in_any_order() {
    watchdog(|| {
        let mut waiting = Vec::from_iter((0..scaled(200)).map(|depth| {
            let (promise, value) = promise();
            (depth, promise, Stepper::suspended(beneath(depth, Task::from(value))))
        }));
        fastrand::Rng::with_seed(1).shuffle(&mut waiting);
        for (depth, promise, mut task) in waiting {
            assert!(task.poll().is_pending(), "a poll without a wake changes nothing");
            promise.set_value(depth).unwrap();
            assert_eq!(task.finish(), depth);
        }
    });
}

#[test]
fn a_suspended_task_moves_to_a_new_thread_for_each_poll() {
    at_every_depth(|depth| {
        let leaf = Task::new(async {
            let mut total = 0;
            for _ in 0..3 {
                yield_now().await;
                total += sum(50).await;
            }
            total
        });
        let mut task = Stepper::new(beneath(depth, leaf));
        let total = loop {
            if let Poll::Ready(total) = thread::scope(|s| s.spawn(|| task.poll()).join().unwrap()) {
                break total;
            }
        };
        assert_eq!(total, 3 * triangle(50));
    });
}

#[test]
fn a_suspended_task_is_dropped_on_another_thread() {
    at_every_depth(|depth| {
        let drops = Tally::default();
        let local = drops.bump_on_drop();
        let leaf = Task::new(async move {
            let _local = local;
            pending::<()>().await;
        });
        let task = Stepper::suspended(beneath(depth, leaf));
        thread::spawn(|| drop(task)).join().unwrap();
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn only_the_latest_waker_needs_to_be_woken() {
    at_every_depth(|depth| {
        let (promise, value) = promise();
        let mut task = Stepper::suspended(beneath(depth, Task::from(value))).with_new_waker();
        assert!(task.run().is_pending());
        promise.set_value(5).unwrap();
        assert_eq!(task.finish(), 5);
    });
}

#[test]
fn polling_a_task_that_has_ended_panics_with_the_reason() {
    let mut task = Stepper::new(compose());
    assert_eq!(task.poll(), Poll::Ready(13));
    let payload = catch_unwind(AssertUnwindSafe(|| task.poll())).unwrap_err();
    assert!(Exception::from_panic(payload).to_string().contains("after it had ended"));
}
