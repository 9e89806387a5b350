//! Runs a test under each way to cancel, at the top and deep down.

use cotask::{
    CancellationToken, CpuThreadPool, ManualExecutor, Task, TaskExt, blocking_wait, collect_tuple,
    scope, sleep, timeout, try_collect_tuple, try_scope,
};
use futures::FutureExt;

use crate::kit::{Log, OnFailure, seconds, yields};
use crate::support::chains::nested;
use crate::support::{scaled, watchdog};

const DEPTH: usize = scaled(if cfg!(cotask_sanitize) { 100 } else { 1000 });

#[derive(Clone, Copy, Debug)]
enum Canceller {
    Token,
    CancelOn,
    Timeout,
    Job,
    Shutdown,
    Hop,
    CollectInAToken,
    FailingSibling,
    FailingScope,
    ScopeCancel,
    UnderTokio,
    #[cfg(feature = "tokio")]
    TokioExecutor,
}

const CANCELLERS: &[Canceller] = &[
    Canceller::Token,
    Canceller::CancelOn,
    Canceller::Timeout,
    Canceller::Job,
    Canceller::Shutdown,
    Canceller::Hop,
    Canceller::CollectInAToken,
    Canceller::FailingSibling,
    Canceller::FailingScope,
    Canceller::ScopeCancel,
    Canceller::UnderTokio,
    #[cfg(feature = "tokio")]
    Canceller::TokioExecutor,
];

/// Cancels the task from `make` once it has logged "started". When it has ended, `check` gets the
/// log, which has "returned" if the task did.
pub fn cancel_each_way(make: impl Fn(Log) -> Task<()>, check: impl Fn(Log)) {
    for &canceller in CANCELLERS {
        for depth in [0, DEPTH] {
            let _note = OnFailure(|| eprintln!("failed under {canceller:?}, at depth {depth}"));
            let log = Log::default();
            let (task, own_log) = (nested(depth, make(log.clone())), log.clone());
            let task = Task::new(async move {
                task.await;
                own_log.push("returned");
            });
            let own_log = log.clone();
            watchdog(move || canceller.run(task, &own_log));
            check(log);
        }
    }
}

/// Suspends until the job above is cancelled, and then a few times more. For use inside a shield.
pub async fn until_cancelled(log: Log) {
    log.push("started");
    log.until("cancelled").await;
    yields(5).await;
}

impl Canceller {
    fn run(self, task: Task<()>, log: &Log) {
        let (pool, token) = (CpuThreadPool::new(1), CancellationToken::new());
        let started = log.until("started");
        let announce = {
            let log = log.clone();
            move || log.push("cancelled")
        };
        // Runs `cancel` on this thread, while the task runs on another.
        let from_outside = |cancel: &dyn Fn()| {
            blocking_wait(log.until("started"));
            cancel();
            announce();
        };
        let cancel_token = || from_outside(&|| token.cancel());
        match self {
            Self::Token => {
                let running = pool.spawn(task.with_cancellation(token.clone()));
                cancel_token();
                _ = blocking_wait(running);
            }
            Self::CancelOn => _ = blocking_wait(task.cancel_on(started.map(|()| announce()))),
            Self::Timeout => {
                let executor = ManualExecutor::new();
                let running = executor.spawn(timeout(seconds(1), task));
                executor.spawn(sleep(seconds(1)).map(move |()| announce()));
                _ = executor.block_on(running);
            }
            Self::Job => {
                let job = pool.spawn(task.await_try()).job();
                from_outside(&|| job.cancel());
                blocking_wait(job.join());
            }
            Self::Shutdown => {
                let _kept = pool.spawn(task);
                blocking_wait(started);
                // The shutdown drops this too, and has flagged both before either runs again.
                let signal = log.on_drop("cancelled");
                let (polled, has_been_polled) = cotask::promise();
                let _also_kept = pool.spawn(async move {
                    let _signal = signal;
                    polled.set_value(()).unwrap();
                    std::future::pending::<()>().await;
                });
                blocking_wait(has_been_polled);
                pool.shutdown();
            }
            Self::Hop => {
                let other = CpuThreadPool::new(1);
                let running = other.spawn(task.schedule_on(&pool).await_try()).job();
                from_outside(&|| running.cancel());
                blocking_wait(running.join());
            }
            Self::CollectInAToken => {
                let collect = collect_tuple((task, async {}));
                let running = pool.spawn(collect.with_cancellation(token.clone()));
                cancel_token();
                _ = blocking_wait(running);
            }
            Self::FailingSibling => {
                let fail = started.map(|()| announce()).map(Err::<(), ()>);
                assert!(blocking_wait(try_collect_tuple((task.map(Ok), fail))).is_err());
            }
            Self::FailingScope => {
                let failed = try_scope(|s| {
                    s.launch(started.map(move |()| announce()).map(Err::<(), ()>));
                    task.map(Ok)
                });
                assert!(blocking_wait(failed).is_err());
            }
            Self::ScopeCancel => futures::executor::block_on(scope(async |s| {
                s.launch(task);
                started.await;
                s.cancel();
                announce();
            })),
            Self::UnderTokio => {
                let runtime = tokio_runtime();
                let running = runtime.spawn(task.with_cancellation(token.clone()));
                cancel_token();
                _ = runtime.block_on(running).unwrap();
            }
            #[cfg(feature = "tokio")]
            Self::TokioExecutor => {
                let runtime = tokio_runtime();
                let job = cotask::TokioExecutor::new(runtime.handle().clone()).spawn(task).job();
                from_outside(&|| job.cancel());
                blocking_wait(job.join());
            }
        }
    }
}

fn tokio_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build().unwrap()
}
