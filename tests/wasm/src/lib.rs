//! What works with no threads, no clock and no way to grow the stack.
#![cfg(any(test, target_family = "wasm"))]
#![allow(unsafe_code, reason = "the exports and the import")]

#[macro_use]
mod harness;
#[path = "../../macros/interpreter.rs"]
mod interpreter;

use std::collections::VecDeque;
use std::future::{pending, poll_fn};
use std::iter;
use std::pin::pin;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use cotask::{
    CancellationToken, Cancelled, Executor, Runnable, Task, TaskContext, TaskExt, async_backtrace,
    collect_all, collect_any, collect_tuple, is_cancelled, promise, scope, task, try_collect_all,
    yield_now,
};

const DEEP: u32 = 1_000_000;

#[task]
async fn beneath<F: Future>(levels: u32, leaf: F) -> F::Output {
    if levels == 0 { leaf.await } else { beneath(levels - 1, leaf).await }
}

async fn after_yielding<T>(value: T) -> T {
    yield_now().await;
    value
}

/// Polls `future` once, and drops it.
async fn poll_once<F: Future>(future: F) -> Poll<F::Output> {
    let mut future = pin!(future);
    poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await
}

/// Work that never ends, and a count of how often its clean-up, which suspends, has finished.
fn with_clean_up() -> (impl Future<Output = ()> + Send, Arc<AtomicU32>) {
    let runs = Arc::<AtomicU32>::default();
    let counter = runs.clone();
    let clean_up = async move { _ = after_yielding(counter).await.fetch_add(1, Relaxed) };
    (pending().finally(clean_up), runs)
}

tests! {
    async fn a_local_interpreter_goes_a_million_deep() {
        assert_eq!(interpreter::count_down(DEEP.into()).await, DEEP.into());
    }

    async fn an_owned_task_goes_a_million_deep() {
        assert_eq!(beneath(DEEP, after_yielding(7)).await, 7);
    }

    async fn await_try_and_contexts_stay_direct() {
        #[task]
        async fn descend(level: &u32) -> u32 {
            assert_eq!(TaskContext::read(|seen: &u32| *seen), Some(*level));
            let next = level + 1;
            if next > DEEP / 10 {
                return after_yielding(*level).await;
            }
            descend(&next).with_value(next).await_try().await.unwrap()
        }
        assert_eq!(descend(&0).with_value(0_u32).await, DEEP / 10);
    }

    async fn a_deep_task_can_be_dropped_while_it_waits() {
        let held = Arc::new(());
        let holder = held.clone();
        let leaf = async move { pending::<()>().await; drop(holder) };
        assert!(poll_once(beneath(DEEP, leaf)).await.is_pending());
        assert_eq!(Arc::strong_count(&held), 1);
    }

    async fn awaits_that_are_not_direct_work_within_the_stack() {
        fn count(levels: u32) -> Task<u32> {
            Task::new(async move {
                if levels == 0 { after_yielding(0).await } else { 1 + count(levels - 1).await }
            })
        }
        assert_eq!(count(300).await, 300);
    }

    async fn collects_give_their_results() {
        let deep = |value: u32| beneath(10_000, after_yielding(value));
        assert_eq!(collect_all([1, 2, 3].map(deep)).await, [1, 2, 3]);
        assert_eq!(collect_tuple((deep(1), after_yielding('b'))).await, (1, 'b'));
        assert_eq!(collect_any([Task::new(pending()), deep(2)]).await, (1, 2));
        assert_eq!(try_collect_all([Ok(1), Err(2)].map(after_yielding)).await, Err(2));
    }

    async fn a_token_cancels_a_deep_task_after_its_clean_up() {
        let ((work, runs), token) = (with_clean_up(), CancellationToken::new());
        let cancelled = beneath(DEEP, work).with_cancellation(token.child());
        let (result, ()) = collect_tuple((cancelled, async { after_yielding(&token).await.cancel() })).await;
        assert_eq!((result, runs.load(Relaxed)), (Err(Cancelled), 1));
    }

    async fn a_timer_of_the_host_serves_as_a_timeout() {
        let (timer, fired) = promise::<()>();
        let fire = async { after_yielding(timer).await.set_value(()).unwrap() };
        let (result, ()) = collect_tuple((pending::<()>().cancel_on(fired), fire)).await;
        assert_eq!(result, Err(Cancelled));
    }

    async fn a_long_loop_under_a_token_needs_no_clock() {
        let spin = async {
            for _ in 0..100_000 {
                assert!(!Task::ready(is_cancelled()).await);
            }
        };
        assert_eq!(spin.with_cancellation(CancellationToken::new()).await, Ok(()));
    }

    async fn the_host_can_be_the_executor() {
        #[derive(Clone, Default)]
        struct EventLoop(Arc<Mutex<VecDeque<Runnable>>>);

        impl Executor for EventLoop {
            fn submit(&self, runnable: Runnable) {
                self.0.lock().unwrap().push_back(runnable);
            }
        }

        let (host, (work, runs)) = (EventLoop::default(), with_clean_up());
        let abandon = Task::new(async { poll_once(beneath(10_000, work)).await.is_pending() });
        let handle = abandon.schedule_on(&host).start();
        iter::from_fn(|| host.0.lock().unwrap().pop_front()).for_each(Runnable::run);
        assert_eq!((handle.await, runs.load(Relaxed)), (true, 1));
    }

    async fn a_scope_runs_its_children_in_place() {
        let sum = scope(|s| async move {
            let (left, right) = (s.spawn(after_yielding(1)), s.spawn(after_yielding(2)));
            s.launch(pending::<()>()).cancel();
            left.await + right.await
        });
        assert_eq!(sum.await, 3);
    }

    async fn a_backtrace_names_the_tasks() {
        let trace = beneath(3, async { async_backtrace() }).await;
        assert!(trace.to_string().contains("beneath"), "{trace}");
    }
}

#[cfg(target_family = "wasm")]
tests! {
    async fn clean_up_that_no_job_adopts_runs_in_place() {
        let (work, runs) = with_clean_up();
        assert!(poll_once(work).await.is_pending());
        assert_eq!(runs.load(Relaxed), 1);
    }

    async fn detached_work_goes_on_when_it_is_woken() {
        let ((gate, opened), (done, finished)) = (promise::<()>(), promise::<u8>());
        let work = async move {
            opened.await;
            done.set_value(7).unwrap();
        };
        assert_eq!(work.detach_on_cancel().cancel_on(yield_now()).await, Err(Cancelled));
        gate.set_value(()).unwrap();
        assert_eq!(finished.await, 7);
    }
}
