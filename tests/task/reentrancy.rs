//! User code runs under no lock of ours, so it may call back into whatever called it.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};

use cotask::{CpuThreadPool, Task, blocking_wait, promise};

use crate::support::chains::{sum, triangle};
use crate::support::tally::{Journal, on_drop};
use crate::support::watchdog;

struct Calling<F>(F);

impl<F: Fn()> Wake for Calling<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

/// Has `future`, which must wait, register a waker that calls `action`.
fn register(future: impl Future, action: impl Fn() + Send + Sync + 'static) {
    let waker = Waker::from(Arc::new(Calling(action)));
    assert!(pin!(future).poll(&mut Context::from_waker(&waker)).is_pending());
}

#[test]
fn a_waker_may_use_the_promise_that_woke_it() {
    watchdog(|| {
        let (promise, mut value) = promise();
        let (promise, results) = (Arc::new(promise), Journal::new());
        let (same, noted) = (promise.clone(), results.clone());
        register(&mut value, move || noted.note(same.set_value(2)));
        promise.set_value(1).unwrap();
        assert_eq!(results.entries(), [Err(2)]);
    });
}

#[test]
fn a_waker_may_read_the_shared_result_that_woke_it() {
    watchdog(|| {
        let ((promise, value), results) = (promise(), Journal::new());
        let mut shared = value.shared();
        let (same, noted) = (shared.clone(), results.clone());
        register(&mut shared, move || noted.note(blocking_wait(same.clone())));
        promise.set_value(1).unwrap();
        assert_eq!(results.entries(), [1]);
    });
}

#[test]
fn the_drop_of_a_replaced_waker_may_set_the_promise() {
    watchdog(|| {
        let (promise, mut value) = promise();
        let setter = on_drop(move || promise.set_value(1).unwrap());
        register(&mut value, move || _ = &setter);
        assert_eq!(blocking_wait(value), 1);
    });
}

#[test]
fn a_cancel_callback_may_use_its_promise() {
    watchdog(|| {
        let (promise, value) = promise();
        let (promise, results) = (Arc::new(promise), Journal::new());
        let (same, noted) = (promise.clone(), results.clone());
        promise.on_cancel(move || {
            let result = same.set_value(1);
            same.on_cancel(move || noted.note(result));
        });
        drop(value);
        assert_eq!(results.entries(), [Err(1)]);
    });
}

#[test]
fn a_waker_may_use_the_pool_that_woke_it() {
    watchdog(|| {
        let (pool, (promise, gate)) = (CpuThreadPool::new(1), promise::<()>());
        let (same, (sender, results)) = (pool.clone(), mpsc::channel());
        let mut started = pool.spawn(gate);
        register(&mut started, move || {
            same.resize(2).unwrap();
            sender.send((same.stats().threads, same.spawn(sum(3)))).unwrap();
        });
        promise.set_value(()).unwrap();
        let (threads, spawned) = results.recv().unwrap();
        assert_eq!((threads, blocking_wait(spawned)), (2, 6));
    });
}

#[test]
fn the_drop_of_a_refused_task_may_submit_another() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        pool.join();
        let (same, (sender, results)) = (pool.clone(), mpsc::channel());
        let capture = on_drop(move || sender.send(same.spawn(sum(3))).unwrap());
        pool.run(|| drop(capture));
        assert!(blocking_wait(results.recv().unwrap().await_try()).unwrap_err().is_cancelled());
    });
}

#[test]
fn a_destructor_may_run_tasks_in_the_middle_of_a_teardown() {
    fn level(n: usize, totals: Journal<usize>) -> Task<()> {
        Task::new(async move {
            let _local = on_drop(|| totals.note(blocking_wait(sum(100))));
            if n == 0 { std::future::pending().await } else { level(n - 1, totals.clone()).await }
        })
    }

    watchdog(|| {
        let totals = Journal::new();
        register(level(79, totals.clone()), || {});
        assert_eq!(totals.entries(), [triangle(100); 80]);
    });
}
