//! Blocking on each kind of thread that tokio has.

use std::panic::catch_unwind;
use std::sync::mpsc;

use cotask::{TokioExecutor, blocking_wait, promise, set_failure_hook, sleep};
use tokio::runtime::Runtime;
use tokio::task::{LocalSet, block_in_place, spawn_blocking, spawn_local};

use crate::support::process::{isolated, isolated_under};
use crate::support::watchdog;
use crate::{MOMENT, current_thread, is_tokios_refusal, multi_thread, pool};

/// Calls a function from somewhere in a runtime.
type Place = fn(&Runtime, fn());

const TASK: Place = |runtime, call| runtime.block_on(runtime.spawn(async move { call() })).unwrap();
const BLOCK_ON: Place = |runtime, call| runtime.block_on(async { call() });
const LOCAL_SET: Place = |runtime, call| LocalSet::new().block_on(runtime, async { call() });
const LOCAL_TASK: Place = |runtime, call| {
    let local = async { spawn_local(async move { call() }).await.unwrap() };
    LocalSet::new().block_on(runtime, local);
};
const SPAWN_BLOCKING: Place =
    |runtime, call| runtime.block_on(async { spawn_blocking(call).await.unwrap() });
const ENTERED: Place = |runtime, call| {
    let _entered = runtime.enter();
    call();
};
const BLOCK_IN_PLACE: Place = |runtime, call| {
    runtime.block_on(runtime.spawn(async move { block_in_place(call) })).unwrap();
};

/// Fails if `test` so much as starts a panic, which would end a program that aborts on one.
fn without_a_panic(test: fn()) {
    if let Some(printed) = isolated_under(&[], test) {
        assert!(!printed.contains("panicked"), "{printed}");
    }
}

#[test]
#[cfg_attr(miri, ignore = "it starts a process")]
fn a_pool_can_be_dropped_anywhere() {
    fn drop_a_busy_pool() {
        let pool = pool();
        let nap = pool.spawn(sleep(MOMENT));
        drop(pool);
        assert!(nap.is_ready());
    }
    without_a_panic(|| {
        for place in [TASK, BLOCK_ON, LOCAL_SET, LOCAL_TASK, SPAWN_BLOCKING, ENTERED] {
            place(&current_thread(), drop_a_busy_pool);
            place(&multi_thread(), drop_a_busy_pool);
        }
        BLOCK_IN_PLACE(&multi_thread(), drop_a_busy_pool);
    });
}

#[test]
#[cfg_attr(miri, ignore = "it starts a process")]
fn a_thread_that_the_runtime_can_spare_may_wait_for_it() {
    fn wait_for_the_runtime() {
        let (runtime, pool) = (TokioExecutor::current(), pool());
        blocking_wait(runtime.spawn(sleep(MOMENT)));
        let waiter = pool.spawn(runtime.spawn(sleep(MOMENT)));
        pool.join();
        assert!(waiter.is_ready());
    }
    without_a_panic(|| {
        for place in [TASK, BLOCK_ON, SPAWN_BLOCKING, ENTERED, BLOCK_IN_PLACE] {
            place(&multi_thread(), wait_for_the_runtime);
        }
        SPAWN_BLOCKING(&current_thread(), wait_for_the_runtime);
    });
}

#[test]
fn any_other_thread_is_refused_even_a_wait_for_a_ready_future() {
    fn refusal() -> String {
        let payload = catch_unwind(|| blocking_wait(async {})).unwrap_err();
        cotask::Exception::from_panic(payload).to_string()
    }
    watchdog(|| {
        for place in [TASK, BLOCK_ON, LOCAL_SET, LOCAL_TASK] {
            place(&current_thread(), || assert!(refusal().contains("`blocking_wait` would block")));
        }
        for place in [LOCAL_SET, LOCAL_TASK] {
            place(&multi_thread(), || assert!(is_tokios_refusal(&refusal())));
        }
    });
}

#[test]
#[cfg_attr(miri, ignore = "it starts a process")]
fn a_join_that_holds_up_a_current_thread_runtime_says_so() {
    isolated(|| {
        BLOCK_ON(&current_thread(), || {
            let (pool, (release, released), (tell, told)) = (pool(), promise(), mpsc::channel());
            pool.spawn(released);
            set_failure_hook(move |failure| {
                tell.send(failure.to_string()).unwrap();
                release.set_value(()).unwrap();
            });
            pool.join();
            assert!(told.recv().unwrap().contains("use `join_async`"));
        });
    });
}
