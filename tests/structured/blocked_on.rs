//! A foreign `block_on` inside a job gives a value, or panics with the reason. It never hangs.

use std::future::{pending, ready};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::thread::{self, Thread};
use std::time::Duration;

use cotask::{
    Backoff, CancellationToken, CpuThreadPool, Task, TaskExt, blocking_wait, collect_all, retry,
    scope, sleep, timeout, yield_now,
};
use futures::FutureExt;
use futures::executor::block_on;
use futures::future::join;

use crate::cancellers::cancel_each_way;
use crate::kit::{Log, panic_of, seconds};
use crate::support::watchdog;

/// Work that a cancellation would stop.
const STOPPABLE: [fn(&CpuThreadPool) -> Task<()>; 5] = [
    |pool| Task::new(Task::ready(()).schedule_on(pool)),
    |_| Task::new(retry(Backoff::immediate(2), || ready(Err::<(), ()>(()))).map(drop)),
    |_| Task::new(yield_now().shield()),
    |_| Task::new(collect_all([yield_now()]).map(drop)),
    |pool| Task::new(timeout(seconds(3600), Task::ready(()).schedule_on(pool)).map(drop)),
];

#[test]
fn a_cancelled_tasks_destructor_can_block_on_work() {
    struct Flush(Option<Task<()>>, Log);

    impl Drop for Flush {
        fn drop(&mut self) {
            park_on(self.0.take().unwrap());
            self.1.push(if cotask::is_cancelled() { "flushed" } else { "not told" });
        }
    }

    let pool = CpuThreadPool::new(1);
    for work in STOPPABLE {
        let make = |log: Log| {
            let flush = Flush(Some(work(&pool)), log.clone());
            Task::new(async move {
                let _flush = flush;
                log.push("started");
                pending().await
            })
        };
        cancel_each_way(make, |log| assert!(log.entries().contains(&"flushed")));

        // Here the task is dropped apart, while its job goes on.
        let log = Log::default();
        let shield = log.until("flushed").shield().map(|()| assert!(cotask::is_cancelled()));
        let (both, started) = (join(make(log.clone()), shield), log.until("started"));
        assert!(watchdog(|| blocking_wait(both.cancel_on(started))).is_err());
    }
}

#[test]
fn a_cancelled_task_that_blocks_on_work_panics_with_the_reason() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        for work in STOPPABLE {
            let token = CancellationToken::new();
            let task = async {
                token.cancel();
                block_on(work(&pool));
            };
            let message = blocking_wait(panic_of(task.with_cancellation(token.clone())));
            assert!(message.contains("a cancelled task is blocked"), "{message}");
        }
    });
}

#[test]
fn a_scope_runs_its_children_itself_if_it_blocks_the_thread_that_should() {
    watchdog(|| {
        let sum = || async { block_on(scope(|s| s.spawn(yield_now().map(|()| 7)))) };
        assert_eq!(blocking_wait(sum()), 7);
        assert_eq!(blocking_wait(scope(|s| s.spawn(sum()))), 7);
        assert_eq!(park_on(timeout(seconds(3600), sum())), Ok(7));
    });
}

#[test]
fn a_scope_that_blocks_its_thread_hears_when_another_thread_wakes_a_child() {
    watchdog(|| {
        let late = || sleep(Duration::from_millis(20)).map(|()| 7);
        assert_eq!(blocking_wait(async { block_on(scope(|s| s.spawn(late()))) }), 7);
    });
}

/// A foreign `block_on` that can be nested.
fn park_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (mut future, waker) = (pin!(future), Arc::new(Unpark(thread::current())).into());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
