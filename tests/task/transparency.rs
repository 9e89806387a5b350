//! At every depth, a task behaves as a boxed future does.

use std::future::poll_fn;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use cotask::{Task, TaskContext, TaskExt, blocking_wait, task, yield_now};
use futures::FutureExt;

use crate::support::chains::{beneath, nested, sum, triangle};
use crate::support::stepper::Stepper;
use crate::support::tally::{Journal, Tally, on_drop};
use crate::support::{scaled_nesting, small_stack};
use crate::{at_every_depth, check};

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
    beneath(100, leaf)
}

#[test]
fn a_ready_child_answers_its_first_poll() {
    check(Poll::Ready(triangle(100)), || async { futures::poll!(sum(100)) });
}

#[test]
fn a_ready_child_wins_a_biased_select() {
    check("task", || async {
        futures::select_biased! {
            winner = beneath(100, Task::ready("task")).fuse() => winner,
            winner = futures::future::ready("future") => winner,
        }
    });
}

#[test]
fn children_start_in_order() {
    check(vec![1, 2, 3], || async {
        let journal = Journal::new();
        let [a, b, c] = [1, 2, 3].map(|n| {
            let journal = journal.clone();
            beneath(60 / n, Task::new(async move { journal.note(n) }))
        });
        futures::join!(a, b, c);
        journal.entries()
    });
}

#[test]
fn a_chain_that_never_waits_ends_in_one_poll() {
    at_every_depth(|depth| assert_eq!(sum(depth).now_or_never(), Some(triangle(depth))));
}

#[test]
fn a_foreign_wrapper_sees_every_poll_beneath_it() {
    check([Some(7); 2], || REQUEST.scope(7, deep_looks(|| REQUEST.try_get().ok())));
}

#[test]
fn a_task_local_that_each_level_raises_reads_the_depth() {
    #[task]
    async fn descend(n: u32) -> u32 {
        if n == 0 {
            yield_now().await;
            return REQUEST.get();
        }
        REQUEST.scope(REQUEST.get() + 1, descend(n - 1)).await
    }

    for depth in [50, 2000] {
        assert_eq!(small_stack(move || blocking_wait(REQUEST.scope(0, descend(depth)))), depth);
    }
}

#[test]
fn a_waker_is_the_same_as_its_clones_and_as_that_of_the_last_poll() {
    fn check_wakers() -> Task<()> {
        let (mut last, mut polls) = (None::<std::task::Waker>, 0);
        Task::new(poll_fn(move |cx| {
            assert!(cx.waker().will_wake(&cx.waker().clone()));
            assert!(last.replace(cx.waker().clone()).is_none_or(|last| last.will_wake(cx.waker())));
            polls += 1;
            cx.waker().wake_by_ref();
            if polls < 4 { Poll::Pending } else { Poll::Ready(()) }
        }))
    }

    small_stack(|| {
        for depth in [0, 1, 100, scaled_nesting(20_000)] {
            blocking_wait(beneath(depth, check_wakers()));
            blocking_wait(nested(depth, check_wakers()));
        }
    });
}

#[test]
fn a_panic_poisons_the_locks_of_the_suspended_levels_that_it_passes() {
    #[task]
    async fn descend(n: usize, lock: Arc<Mutex<()>>, unwound: Tally) {
        let _local = on_drop(|| _ = std::thread::panicking().then(|| unwound.bump()));
        if n > 0 {
            return descend(n - 1, lock, unwound.clone()).await;
        }
        yield_now().await;
        let _guard = lock.lock();
        resume_unwind(Box::new(()));
    }

    at_every_depth(|depth| {
        let (lock, unwound) = (Arc::new(Mutex::new(())), Tally::default());
        assert!(blocking_wait(descend(depth, lock.clone(), unwound.clone()).await_try()).is_err());
        assert_eq!((lock.is_poisoned(), unwound.get()), (true, depth + 1));
    });
}

#[test]
fn a_context_holds_beneath_its_wrapper_and_nowhere_else_at_any_depth() {
    fn look() -> Option<u32> {
        TaskContext::current().get().map(|value| *value)
    }

    at_every_depth(|depth| {
        let parent = cotask::task_block!(Task, async {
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
