//! The executors other than the pool.

use cotask::{SerialExecutor, Task};
use futures::FutureExt;
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::Group::Operations;
use crate::runtimes::{Cotask, Pool, Sendable, Tokio, WORKERS, leak};
use crate::tasks::{ready, sum_all, sum_below};
use crate::{Probe, Row};

pub fn rows() -> Vec<Row> {
    vec![
        Operations
            .row("serial", "a task among many that run one at a time")
            .cotask(serial_executor)
            .peer("tokio-actor", actor)
            .peer("tokio-mutex", mutex),
        #[cfg(feature = "with-tokio")]
        hop_to_tokio(),
    ]
}

/// Submits all the work from one task on the pool, then awaits each result.
fn time_tasks<F: Sendable>(
    pool: &'static impl Pool,
    submit: impl Fn(u64) -> F + Copy + Send + 'static,
) -> Probe {
    const TASKS: u64 = 50_000;
    Probe::timed(TASKS, sum_below(TASKS), move || {
        pool.run(async move { sum_all((0..TASKS).map(submit).collect()).await })
    })
}

fn serial_executor() -> Probe {
    let pool = Cotask::start(WORKERS);
    let serial = leak(SerialExecutor::new(&pool.0));
    time_tasks(pool, move |i| Task::new(ready(i)).schedule_on(serial).start())
}

/// One task that runs the closures that it is sent, of any type, in order.
fn actor() -> Probe {
    let pool = Tokio::start(WORKERS);
    let (mailbox, mut inbox) = mpsc::unbounded_channel::<Box<dyn FnOnce() + Send>>();
    pool.0.spawn(async move {
        while let Some(work) = inbox.recv().await {
            work();
        }
    });
    let mailbox = leak(mailbox);
    time_tasks(pool, |i| {
        let (reply, result) = oneshot::channel();
        let work = move || reply.send(i).expect("the submitter waits");
        mailbox.send(Box::new(work)).expect("the actor runs");
        result.map(Result::unwrap)
    })
}

/// A task for each item, which excludes the others but keeps no order.
fn mutex() -> Probe {
    let pool = Tokio::start(WORKERS);
    let turn = leak(Mutex::new(()));
    time_tasks(pool, move |i| {
        pool.spawn(async move {
            let _turn = turn.lock().await;
            ready(i).await
        })
    })
}

#[cfg(feature = "with-tokio")]
fn hop_to_tokio() -> Row {
    use super::scheduling::{ROUND_TRIPS, hop};

    Operations
        .row("hop_tokio", "a hop from a pool to tokio and back")
        .cotask(|| {
            let handle = Tokio::start(1).0.handle().clone();
            let tokio = leak(cotask::TokioExecutor::new(handle));
            crate::tasks::loop_on(Cotask::start(1), ROUND_TRIPS, move |i| {
                Task::new(ready(i)).schedule_on(tokio)
            })
        })
        .peer("tokio", hop::<Tokio>)
}
