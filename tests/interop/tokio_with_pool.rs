//! Tokio for I/O, and the pool for computing.

use std::future::pending;
use std::sync::{Arc, Barrier};

use cotask::{
    AsyncScope, CpuThreadPool, Task, TaskContext, TaskExt, TokioExecutor, blocking_wait,
    collect_all, scope,
};
use futures::future::join;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::support::watchdog;
use crate::{MOMENT, multi_thread, on_both_flavours, pool, thread_name};

fn pool_with_tokio() -> CpuThreadPool {
    CpuThreadPool::builder().threads(1).tokio_handle(Handle::current()).build().unwrap()
}

async fn use_tokio() -> u32 {
    tokio::time::sleep(MOMENT).await;
    tokio::spawn(async { 9 }).await.unwrap()
}

#[test]
fn a_pool_with_a_handle_can_use_tokio_and_one_without_cannot() {
    on_both_flavours(|| async {
        let (with, without) = (pool_with_tokio(), pool());
        assert_eq!(with.spawn(use_tokio()).await, 9);
        assert!(without.spawn(use_tokio()).await_try().await.unwrap_err().is_panic());
    });
}

#[test]
fn a_worker_with_a_handle_can_block_and_its_spare_has_the_handle_too() {
    on_both_flavours(|| async {
        let pool = pool_with_tokio();
        let inner = Task::new(use_tokio()).schedule_on(&pool);
        assert_eq!(pool.run(|| blocking_wait(inner)).await, 9);
    });
}

#[test]
fn a_pool_that_is_dropped_in_a_tokio_task_can_wait_for_that_runtime() {
    watchdog(|| {
        let runtime = multi_thread();
        let dropping = runtime.spawn(async { [pool_with_tokio().spawn(use_tokio())] });
        let [task] = runtime.block_on(dropping).unwrap();
        assert!(task.is_ready());
        assert_eq!(blocking_wait(task), 9);
    });
}

#[test]
fn tokio_keeps_its_heartbeat_while_every_worker_is_busy() {
    on_both_flavours(|| async {
        let (pool, release) = (pool(), Arc::new(Barrier::new(3)));
        let mut busy = Vec::new();
        for _ in 0..2 {
            let (release, (started, has_started)) = (release.clone(), oneshot::channel());
            busy.push(pool.run(move || started.send(()).map(|()| release.wait())));
            has_started.await.unwrap();
        }
        let queued = tokio::spawn(Task::new(async { thread_name() }).schedule_on(&pool));
        let mut heartbeat = tokio::time::interval(MOMENT);
        for _ in 0..10 {
            heartbeat.tick().await;
        }
        let was_saturated = !queued.is_finished();
        release.wait();
        assert!(was_saturated);
        collect_all(busy).await;
        assert!(queued.await.unwrap().starts_with("pool"));
    });
}

#[test]
fn each_part_runs_where_it_was_scheduled_and_sees_the_request_id() {
    fn look() -> (String, Option<u32>) {
        let kind = thread_name().split('-').next().unwrap().to_owned();
        (kind, TaskContext::read(|id: &u32| *id))
    }
    watchdog(|| {
        let (runtime, pool) = (multi_thread(), pool());
        let request = runtime.spawn(async move {
            let io = TokioExecutor::current();
            let compute = Task::new(async move {
                let launched = scope(|s| s.spawn(async { look() })).await;
                [launched, Task::new(async { look() }).schedule_on(&io).await, look()]
            });
            let inside = compute.schedule_on(&pool).with_value(7_u32).await;
            let next_task = tokio::spawn(async { look() }).await.unwrap();
            (inside, [look(), next_task, pool.run(look).await])
        });
        let (inside, outside) = runtime.block_on(request).unwrap();
        assert_eq!(inside, ["pool", "tokio", "pool"].map(|kind| (kind.to_owned(), Some(7))));
        assert_eq!(outside, ["tokio", "tokio", "pool"].map(|kind| (kind.to_owned(), None)));
    });
}

/// Aborts a tokio task that awaits `wrap(work)`, and checks that the clean-up of `work` had tokio.
async fn abort<F: Future<Output = ()> + Send + 'static>(wrap: impl FnOnce(Task<()>) -> F) {
    let ((started, has_started), (done, cleaned)) = (oneshot::channel(), oneshot::channel());
    let work = async { _ = join(async { started.send(()) }, pending::<()>()).await };
    let clean_up = async { done.send(use_tokio().await).unwrap() };
    let owner = tokio::spawn(wrap(Task::new(work.finally(clean_up))));
    has_started.await.unwrap();
    owner.abort();
    assert_eq!(cleaned.await, Ok(9));
}

#[test]
fn clean_up_still_has_tokio_when_its_owner_is_aborted() {
    on_both_flavours(|| async {
        let pool = pool_with_tokio();
        abort(|work| work).await;
        abort(|work| scope(|s| s.spawn(work))).await;
        abort(|work| work.schedule_on(&pool)).await;
        abort(|work| work.schedule_on(&TokioExecutor::current())).await;
        abort(|work| async {
            let children = AsyncScope::new();
            children.launch(work);
            children.join().await;
        })
        .await;
    });
}

#[test]
fn a_tokio_worker_can_block_on_a_pool_for_work_that_needs_that_worker() {
    watchdog(|| {
        let runtime = multi_thread();
        let task = runtime.spawn(async {
            let addend = 2;
            let on_tokio = tokio::spawn(async { 40 });
            pool().block_on(async { on_tokio.await.unwrap() + addend })
        });
        assert_eq!(runtime.block_on(task).unwrap(), 42);
    });
}

#[test]
fn a_task_of_either_flavour_can_block_on_a_pool() {
    on_both_flavours(|| async {
        assert!(pool().block_on(async { thread_name() }).starts_with("pool"))
    });
}
