//! When a cancellation acts, in what order, and what beats it.

use std::future::{pending, poll_fn};
use std::io;
use std::sync::mpsc;
use std::task::Poll;

use cotask::{
    CancellationToken, Cancelled, CpuThreadPool, Task, TaskExt, blocking_wait, check_cancelled,
    collect_all, is_cancelled, yield_now,
};

use crate::kit::{everywhere, fired_token, panic_of, throw};
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath};
use crate::support::watchdog;

#[test]
fn a_task_cancelled_before_it_starts_never_runs() {
    everywhere(|log| async move {
        let (capture, body) = (log.on_drop("capture"), log.note("ran"));
        let task = async move {
            let _capture = capture;
            body.await;
        };
        assert_eq!(task.with_cancellation(fired_token()).await, Err(Cancelled));
        assert_eq!(log.entries(), ["capture"]);
    });
}

#[test]
fn a_running_task_goes_on_to_its_next_real_suspension() {
    everywhere(|log| async move {
        let token = CancellationToken::new();
        let task = async {
            token.cancel();
            beneath(1, log.note("ready child")).await;
            log.push("between");
            yield_now().await;
            log.push("resumed");
        };
        assert_eq!(task.with_cancellation(token.clone()).await, Err(Cancelled));
        assert_eq!(log.entries(), ["ready child", "between"]);
    });
}

#[test]
fn a_suspended_task_is_dropped_without_a_poll_or_an_unwind() {
    struct Calm(mpsc::Sender<bool>);

    impl Drop for Calm {
        fn drop(&mut self) {
            self.0.send(!std::thread::panicking()).unwrap();
        }
    }

    everywhere(|log| async move {
        let (sender, was_calm) = mpsc::channel();
        let task = async {
            let _local = Calm(sender);
            poll_fn(|_| {
                log.push("polled");
                Poll::<()>::Pending
            })
            .await;
        };
        assert!(task.await_try().cancel_on(log.until("polled")).await.is_err());
        assert_eq!(log.entries(), ["polled"]);
        assert_eq!(was_calm.try_recv(), Ok(true));
    });
}

#[test]
fn a_value_or_a_panic_beats_the_cancellation() {
    everywhere(|_| async {
        let cancelling_itself = |then: fn() -> u8| {
            let token = CancellationToken::new();
            let own = token.clone();
            let task = async move {
                own.cancel();
                then()
            };
            task.with_cancellation(token)
        };
        assert_eq!(cancelling_itself(|| 7).await, Ok(7));
        assert_eq!(panic_of(cancelling_itself(|| throw("late"))).await, "late");
    });
}

#[test]
fn a_task_can_ask_whether_it_is_cancelled() {
    everywhere(|_| async {
        let token = CancellationToken::new();
        let task = async {
            let before = (is_cancelled(), check_cancelled());
            token.cancel();
            let ask = Task::new(async { (is_cancelled(), check_cancelled()) });
            [before, beneath(1, ask).await]
        };
        let answers = task.with_cancellation(token.clone()).await.unwrap();
        assert_eq!(answers, [(false, Ok(())), (true, Err(Cancelled))]);
        assert!(!is_cancelled(), "the parent is unaffected");
    });
}

#[test]
fn an_inner_token_merges_with_the_outer() {
    everywhere(|log| async move {
        let inner = log.hang("started", "cleaned").with_cancellation(CancellationToken::new());
        assert_eq!(inner.cancel_on(log.until("started")).await, Err(Cancelled));
        assert_eq!(log.entries(), ["started", "cleaned"]);

        let inner = pending::<()>().with_cancellation(fired_token());
        assert_eq!(inner.with_cancellation(CancellationToken::new()).await, Ok(Err(Cancelled)));
    });
}

#[test]
fn cancellation_goes_innermost_first_across_executors() {
    everywhere(|log| async move {
        let (near, far) = (CpuThreadPool::new(1), CpuThreadPool::new(1));
        let holding = |name, child: Task<()>| {
            let log = log.clone();
            Task::new(async move {
                let _local = log.on_drop(name);
                child.await;
                log.push("resumed");
            })
        };
        let leaf = holding("far", log.hang("started", "leaf cleaned")).schedule_on(&far);
        let middle = holding("near", Task::new(leaf)).finally(log.slowly("near cleaned"));
        let root = holding("root", Task::new(Task::new(middle).schedule_on(&near)));
        assert_eq!(root.cancel_on(log.until("started")).await, Err(Cancelled));
        assert_eq!(
            log.entries(),
            ["started", "leaf cleaned", "far", "near", "near cleaned", "root"]
        );
    });
}

#[test]
fn a_busy_child_on_another_executor_sees_the_cancellation_and_its_value_is_delivered() {
    everywhere(|log| async move {
        let pool = CpuThreadPool::new(1);
        let acquire = |started| {
            let log = log.clone();
            let task = Task::new(async move {
                log.push(started);
                while !is_cancelled() {
                    std::thread::yield_now();
                }
                "resource"
            });
            task.schedule_on(&pool)
        };
        assert_eq!(acquire("direct").cancel_on(log.until("direct")).await, Ok("resource"));

        let deep = beneath(TRAMPOLINED_DEPTH, Task::new(acquire("deep")));
        assert_eq!(deep.cancel_on(log.until("deep")).await, Ok("resource"));

        let collected = collect_all([collect_all([acquire("collected")])]);
        let collected = collected.cancel_on(log.until("collected")).await;
        assert_eq!(collected, Ok(vec![vec!["resource"]]));
    });
}

#[test]
fn a_resource_that_races_with_cancellation_is_delivered_or_never_made() {
    everywhere(|_| async {
        let (pool, canceller) = (CpuThreadPool::new(1), CpuThreadPool::new(1));
        for _ in 0..crate::support::scaled(300) {
            let (token, (made, was_made)) = (CancellationToken::new(), mpsc::channel());
            let acquire = Task::new(async move { made.send(()).unwrap() }).schedule_on(&pool);
            let acquire = acquire.with_cancellation(token.clone());
            canceller.run(move || token.cancel());
            assert_eq!(acquire.await.is_ok(), was_made.try_recv().is_ok());
        }
    });
}

#[test]
fn a_started_task_is_not_cancelled_with_its_starter() {
    everywhere(|log| async move {
        let pool = CpuThreadPool::new(1);
        let (go, done) = (log.until("go"), log.slowly("done"));
        let starter = async {
            let started = pool.spawn(async {
                go.await;
                done.await;
            });
            log.push("started");
            started.await;
        };
        assert_eq!(starter.cancel_on(log.until("started")).await, Err(Cancelled));
        log.push("go");
        log.until("done").await;
    });
}

#[test]
fn a_future_that_borrows_and_is_not_send_can_be_cancelled() {
    let steps = watchdog(|| {
        let steps = std::rc::Rc::new(std::cell::Cell::new(0));
        let token = CancellationToken::new();
        let task = async {
            loop {
                steps.set(steps.get() + 1);
                if steps.get() == 3 {
                    token.cancel();
                }
                yield_now().await;
            }
        };
        assert!(blocking_wait(task.with_cancellation(token.clone())).is_err());
        steps.get()
    });
    assert_eq!(steps, 3);
}

#[test]
fn cancellation_and_timeout_convert_to_io_errors() {
    assert!(io::Error::from(Cancelled).get_ref().unwrap().is::<Cancelled>());
    // `std` retries what is interrupted, which would defeat a cancellation.
    assert_ne!(io::Error::from(Cancelled).kind(), io::ErrorKind::Interrupted);
    assert_eq!(io::Error::from(cotask::TimedOut).kind(), io::ErrorKind::TimedOut);
}
