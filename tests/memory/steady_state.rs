//! Once a thread has warmed up, creating and awaiting a task calls no allocator.

use std::future::ready;
use std::hint::black_box;

use cotask::{
    CpuThreadPool, ScopedTask, Task, TaskExt, blocking_wait, collect_tuple, fork_join, fork_reduce,
    yield_now,
};

use crate::meter::calls;
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath, nested, sum};
use crate::support::process::isolated;

const CALLS_IN_A_ROUND: usize = 2000;

/// The calls to the allocator in a round of `step`. It takes the best of a few rounds: the first
/// warms up, and the harness's own threads may allocate during another.
async fn calls_in_steady_state<F: Future>(step: fn() -> F) -> usize {
    let mut fewest = usize::MAX;
    for _ in 0..5 {
        let before = calls();
        for _ in 0..CALLS_IN_A_ROUND {
            step().await;
        }
        fewest = fewest.min(calls() - before);
    }
    fewest
}

/// Checks `step` at the top and beneath a deep chain, on this thread and on a worker.
fn assert_no_calls<F: Future + Send + 'static>(step: fn() -> F) {
    isolated(move || {
        let pool = CpuThreadPool::new(1);
        for depth in [0, 100, TRAMPOLINED_DEPTH] {
            let task = || beneath(depth, Task::new(calls_in_steady_state(step)));
            assert_eq!(blocking_wait(task()), 0, "at depth {depth}");
            assert_eq!(blocking_wait(task().schedule_on(&pool)), 0, "at depth {depth} on a pool");
        }
    });
}

fn holding<const BYTES: usize>() -> Task<u8> {
    Task::new(async {
        let held = black_box([1; BYTES]);
        Task::ready(()).await;
        black_box(&held)[0]
    })
}

#[test]
fn the_meter_sees_a_boxed_future() {
    isolated(|| {
        let calls = blocking_wait(calls_in_steady_state(|| black_box(Box::pin(Task::ready(1)))));
        assert_eq!(calls, 2 * CALLS_IN_A_ROUND);
    });
}

#[test]
fn small_frames_call_no_allocator() {
    assert_no_calls(|| sum(3));
}

#[test]
fn frames_of_mixed_sizes_call_no_allocator() {
    assert_no_calls(|| async {
        futures::join!(holding::<1>(), holding::<100>(), holding::<990>(), holding::<1024>())
    });
}

#[test]
fn large_frames_call_no_allocator() {
    assert_no_calls(|| async { holding::<5000>().await + holding::<40_000>().await });
}

#[test]
fn borrowing_tasks_call_no_allocator() {
    assert_no_calls(|| async {
        let local = 5;
        ScopedTask::new(async { local + 1 }).await
    });
}

#[test]
fn a_task_that_is_dropped_unstarted_calls_no_allocator() {
    assert_no_calls(|| async { drop(sum(3)) });
}

#[test]
fn suspending_and_await_try_call_no_allocator() {
    assert_no_calls(|| beneath(2, Task::new(yield_now())).await_try());
}

#[test]
fn a_fork_that_is_not_stolen_calls_no_allocator() {
    assert_no_calls(|| async {
        fork_join(async { 'a' }, fork_join(sum(3), ready(2))).await;
        fork_reduce((0..8).map(sum), || 0, |left, right| left + right).await
    });
}

#[test]
fn a_collect_of_a_tuple_of_ready_children_calls_no_allocator() {
    assert_no_calls(|| collect_tuple((sum(1), async { 'a' }, ready(()))));
}

#[test]
fn a_blocking_wait_calls_no_allocator() {
    assert_no_calls(|| async { blocking_wait(sum(3)) });
}

#[test]
fn a_deep_task_beneath_another_waker_calls_no_allocator() {
    // Deep enough to pass a relay, for which the outer task's waker must differ from the inner's.
    isolated(|| {
        let step = || async { blocking_wait(nested(200, Task::ready(()))) };
        assert_eq!(blocking_wait(nested(200, Task::new(calls_in_steady_state(step)))), 0);
    });
}

#[test]
fn recursion_that_outgrows_the_threads_own_cache_calls_no_allocator() {
    isolated(|| {
        let calls_for_one = || {
            let before = calls();
            blocking_wait(sum(20_000));
            calls() - before
        };
        assert_eq!((0..5).map(|_| calls_for_one()).min(), Some(0));
    });
}
