//! Panics on a worker: each has one outcome, and the worker survives.

use std::future::poll_fn;
use std::panic::panic_any;
use std::sync::{Arc, Barrier};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use cotask::{CpuThreadPool, SemiFuture, Task, TaskExt, blocking_wait, collect_all};

use crate::fixtures::{ends_cancelled, eventually, occupy, with_each_size};
use crate::support::tally::on_drop;
use crate::support::{Reported, watchdog};

fn bomb(marker: &'static str) -> impl Send {
    on_drop(move || panic!("{marker}"))
}

/// Starts a task on one worker, and drops its handle before it runs, or else after it has ended.
/// Either way the hook must hear of `marker` once, and the same thread must run the next task.
fn check_reported_once<T>(marker: &'static str, start: fn(&CpuThreadPool) -> SemiFuture<T>)
where
    T: 'static,
{
    watchdog(move || {
        let (pool, reported) = (CpuThreadPool::new(1), Reported::containing(marker));
        let worker = || blocking_wait(pool.run(|| thread::current().id()));
        let first_worker = worker();

        let held = occupy(&pool, 1);
        drop((start(&pool), held));
        assert_eq!((worker(), reported.so_far().len()), (first_worker, 1));

        let handle = start(&pool);
        eventually(|| handle.is_ready());
        drop(handle);
        assert_eq!((worker(), reported.so_far().len()), (first_worker, 2));
    });
}

#[test]
fn a_panic_that_is_received_is_not_reported() {
    with_each_size(|size| {
        let (pool, reported) = (CpuThreadPool::new(size), Reported::containing("well received"));
        let exception =
            blocking_wait(pool.run(|| panic!("well received")).await_try()).unwrap_err();
        assert_eq!(exception.to_string(), "well received");
        drop((exception, occupy(&pool, size)));
        pool.join();
        assert_eq!(reported.so_far(), [""; 0]);
    });
}

#[test]
fn a_detached_tasks_panic_is_reported_once() {
    check_reported_once::<()>("detached", |pool| pool.run(|| panic!("detached")));
}

#[test]
fn a_panic_in_the_drop_of_an_unread_output_is_reported_once() {
    check_reported_once("in an output", |pool| pool.run(|| bomb("in an output")));
}

#[test]
fn a_panic_in_the_drop_of_a_finished_future_is_reported_once() {
    check_reported_once("in a future", |pool| {
        let bomb = bomb("in a future");
        pool.spawn(poll_fn(move |_| {
            let _kept = &bomb;
            Poll::Ready(())
        }))
    });
}

#[test]
fn a_payload_whose_drop_panics_is_reported_once() {
    check_reported_once::<()>("payload is not a string", |pool| {
        pool.run(|| panic_any(bomb("in a payload")))
    });
}

#[test]
fn a_panic_in_the_drop_of_a_cancelled_task_is_reported_once() {
    watchdog(|| {
        let (pool, reported) = (CpuThreadPool::new(1), Reported::containing("in a capture"));
        let (held, bomb) = (occupy(&pool, 1), bomb("in a capture"));
        let handle = pool.run(|| drop(bomb));
        handle.job().cancel();
        drop(held);
        assert!(ends_cancelled(handle));
        drop(occupy(&pool, 1));
        assert_eq!(reported.so_far().len(), 1);
    });
}

#[test]
fn a_waker_that_panics_is_reported_and_the_value_is_kept() {
    struct Faulty;

    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            panic!("in a waker");
        }
    }

    watchdog(|| {
        let (pool, reported) = (CpuThreadPool::new(1), Reported::containing("in a waker"));
        let (held, mut handle) = (occupy(&pool, 1), Box::pin(pool.run(|| 5)));
        let waker = Waker::from(Arc::new(Faulty));
        assert!(handle.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        drop(held);
        drop(occupy(&pool, 1));
        assert_eq!((blocking_wait(handle), reported.so_far().len()), (5, 1));
    });
}

#[test]
fn of_two_siblings_that_panic_together_one_is_received_and_one_reported() {
    watchdog(|| {
        let (pool, reported) = (CpuThreadPool::new(2), Reported::containing("twin"));
        let together = Arc::new(Barrier::new(2));
        let twins = ["twin 1", "twin 2"].map(|name| {
            let together = together.clone();
            let twin: Task<()> = Task::new(async move {
                together.wait();
                panic_any(name)
            });
            twin.schedule_on(&pool)
        });
        let received = blocking_wait(collect_all(twins).await_try()).unwrap_err().to_string();
        pool.join();
        let reported = reported.so_far();
        assert!(reported.len() == 1 && !reported[0].contains(&received), "{reported:?}");
    });
}
