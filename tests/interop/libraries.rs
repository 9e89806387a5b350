//! The ecosystem's locks, channels, streams and errors, in tasks on the pool.

use std::future::pending;
use std::sync::Arc;

use anyhow::Context;
use cotask::{
    CpuThreadPool, Task, TaskExt, TimedOut, blocking_wait, collect_all, scope, timeout, try_scope,
    yield_now,
};
use futures::{StreamExt, stream};

use crate::support::watchdog;
use crate::{MOMENT, pool};

fn on_pool<T: Send + 'static>(test: impl Future<Output = T> + Send + 'static) -> T {
    watchdog(|| blocking_wait(pool().spawn(test)))
}

/// The same tests for two libraries whose mutexes are spelled alike.
macro_rules! mutex_tests {
    ($module:ident, $mutex:ty) => {
        mod $module {
            use super::*;

            #[test]
            fn excludes_across_a_suspension() {
                let total = on_pool(async {
                    let count = Arc::new(<$mutex>::new(0));
                    let add = |count: Arc<$mutex>| async move {
                        let mut count = count.lock().await;
                        let before = *count;
                        yield_now().await;
                        *count = before + 1;
                    };
                    let count = &count;
                    scope(|s| collect_all((0..500).map(move |_| s.spawn(add(count.clone())))))
                        .await;
                    *count.lock().await
                });
                assert_eq!(total, 500);
            }

            #[test]
            fn is_released_by_a_holder_or_a_waiter_that_times_out() {
                on_pool(async {
                    let mutex = <$mutex>::new(0);
                    let hold = || async {
                        let _held = mutex.lock().await;
                        pending::<()>().await;
                    };
                    assert_eq!(timeout(MOMENT, collect_all([hold(), hold()])).await, Err(TimedOut));
                    assert_eq!(*mutex.lock().await, 0);
                });
            }
        }
    };
}

mutex_tests!(tokio_mutex, tokio::sync::Mutex<u32>);
mutex_tests!(async_lock_mutex, async_lock::Mutex<u32>);

#[test]
fn a_bounded_tokio_channel_keeps_the_order() {
    let received = on_pool(scope(|s| async move {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(2);
        s.launch(async move {
            for number in 0..1000 {
                sender.send(number).await.unwrap();
            }
        });
        stream::poll_fn(|cx| receiver.poll_recv(cx)).collect::<Vec<_>>().await
    }));
    assert!(received.into_iter().eq(0..1000));
}

#[test]
fn consumers_of_an_async_channel_share_every_message() {
    let sums = on_pool(scope(|s| async move {
        let (sender, receiver) = async_channel::bounded(1);
        let consume = || receiver.clone().fold(0, |sum, number| async move { sum + number });
        let consumers = [s.spawn(consume()), s.spawn(consume()), s.spawn(consume())];
        for number in 1..=1000 {
            sender.send(number).await.unwrap();
        }
        drop(sender);
        collect_all(consumers).await
    }));
    assert_eq!(sums.iter().sum::<u32>(), 500_500);
}

#[test]
fn a_stream_buffers_tasks_on_another_pool_in_order() {
    let other = CpuThreadPool::new(2);
    let square = move |number: u32| Task::new(async move { number * number }).schedule_on(&other);
    let squares: Vec<_> = on_pool(stream::iter(0..200).map(square).buffered(8).collect());
    assert!(squares.into_iter().eq((0..200).map(|number| number * number)));
}

#[test]
fn anyhow_carries_the_error_of_a_child_out_of_a_scope() {
    let result: anyhow::Result<()> = on_pool(try_scope(|s| async move {
        s.launch(async { "x".parse::<u8>().context("reading the port") });
        pending().await
    }));
    assert_eq!(
        format!("{:#}", result.unwrap_err()),
        "reading the port: invalid digit found in string"
    );
}

#[test]
fn timeouts_and_exceptions_convert_to_anyhow() {
    let late = on_pool(async { anyhow::Ok(timeout(MOMENT, pending::<()>()).await?) });
    assert!(late.unwrap_err().is::<TimedOut>());
    let failed =
        on_pool(async { anyhow::Ok(Task::<u8>::new(async { panic!("torn") }).await_try().await?) });
    assert!(failed.unwrap_err().to_string().contains("torn"));
}
