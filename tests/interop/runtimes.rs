//! Everything works with no cotask executor around.

use std::future::pending;
use std::pin::pin;

use cotask::{
    CancellationToken, Cancelled, Task, TaskContext, TaskExt, TimedOut, collect_all,
    current_executor, scope, sleep, timeout, yield_now,
};
use futures::channel::oneshot;

use crate::support::{scaled_nesting, watchdog};
use crate::{HOUR, MOMENT, pool, thread_name};

/// Makes a test of each scenario for each runtime.
macro_rules! on_every_runtime {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            use super::*;

            #[test]
            fn on_current_thread_tokio() {
                watchdog(|| crate::current_thread().block_on($scenario()));
            }

            #[test]
            fn on_multi_thread_tokio() {
                let runtime = crate::multi_thread();
                watchdog(move || runtime.block_on(runtime.spawn($scenario()))).unwrap();
            }

            #[test]
            fn on_async_executor() {
                let executor = async_executor::Executor::new();
                watchdog(move || futures::executor::block_on(executor.run(executor.spawn($scenario()))));
            }

            #[test]
            fn on_futures_executor() {
                watchdog(|| futures::executor::block_on($scenario()));
            }
        }
    )+};
}

on_every_runtime! {
    deep_recursion_wakes_from_a_timer,
    a_panic_reaches_await_try,
    a_scope_runs_its_children_in_place,
    a_panicking_child_cancels_its_sibling,
    a_timeout_waits_for_clean_up,
    a_token_cancels_work_on_the_pool,
    a_hop_carries_the_context_and_comes_back,
    abandoned_work_is_cleaned_up,
}

/// Work that never ends, and a receiver that its clean-up signals after a sleep.
fn endless() -> (impl Future<Output = ()> + Send, oneshot::Receiver<()>) {
    let (done, cleaned) = oneshot::channel();
    let clean_up = async {
        sleep(MOMENT).await;
        done.send(()).unwrap();
    };
    (pending().finally(clean_up), cleaned)
}

async fn deep_recursion_wakes_from_a_timer() {
    fn depth(levels: usize) -> Task<usize> {
        Task::new(async move {
            if levels == 0 {
                sleep(MOMENT).await;
                return 0;
            }
            depth(levels - 1).await + 1
        })
    }
    let levels = scaled_nesting(100_000);
    assert_eq!(depth(levels).await, levels);
}

async fn a_panic_reaches_await_try() {
    let failing = Task::<()>::new(async { panic!("out of range") });
    assert!(failing.await_try().await.unwrap_err().to_string().contains("out of range"));
}

async fn a_scope_runs_its_children_in_place() {
    let place = || (std::thread::current().id(), current_executor());
    let child = move || async move {
        yield_now().await;
        place()
    };
    let places = scope(|s| collect_all([s.spawn(child()), s.spawn(child())])).await;
    assert_eq!(places, vec![(std::thread::current().id(), None); 2]);
}

async fn a_panicking_child_cancels_its_sibling() {
    let (work, mut cleaned) = endless();
    let failing = scope(|s| async move {
        s.launch(work);
        s.launch(async { panic!("a child has failed") });
    });
    assert!(failing.await_try().await.unwrap_err().is_panic());
    assert_eq!(cleaned.try_recv(), Ok(Some(())));
}

async fn a_timeout_waits_for_clean_up() {
    let (work, mut cleaned) = endless();
    assert_eq!(timeout(MOMENT, work).await, Err(TimedOut));
    assert_eq!(cleaned.try_recv(), Ok(Some(())));
    assert_eq!(timeout(HOUR, sleep(MOMENT)).await, Ok(()));
}

async fn a_token_cancels_work_on_the_pool() {
    let (pool, token, (work, mut cleaned)) = (pool(), CancellationToken::new(), endless());
    let trigger = token.clone();
    let both = futures::future::join(work, async move { trigger.cancel() });
    assert_eq!(Task::new(both).schedule_on(&pool).with_cancellation(token).await, Err(Cancelled));
    assert_eq!(cleaned.try_recv(), Ok(Some(())));
}

async fn a_hop_carries_the_context_and_comes_back() {
    let (pool, home) = (pool(), thread_name());
    let read = Task::new(async { (TaskContext::read(|id: &u32| *id), thread_name()) });
    let (id, away) = read.schedule_on(&pool).with_value(7_u32).await;
    assert!(away.starts_with("pool"), "{away}");
    assert_eq!((id, thread_name()), (Some(7), home));
}

async fn abandoned_work_is_cleaned_up() {
    let (work, cleaned) = endless();
    assert!(futures::poll!(pin!(work)).is_pending());
    cleaned.await.unwrap();

    let ((work, cleaned), (started, has_started)) = (endless(), oneshot::channel());
    let launching = scope(|s| async move {
        s.spawn(futures::future::join(work, async { started.send(()) }));
    });
    drop(futures::future::select(Box::pin(launching), has_started).await);
    cleaned.await.unwrap();
}
