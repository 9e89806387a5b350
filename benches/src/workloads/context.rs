//! Values that a task inherits, against `tokio::task_local!`.

use std::hint::black_box;
use std::sync::Arc;

use cotask::{TaskContext, TaskExt};

use crate::Group::Operations;
use crate::runtimes::{Boxes, Nest, Tasks};
use crate::tasks::{loop_here, ready_task};
use crate::{Probe, Row};

const COUNT: u64 = 200_000;

struct RequestId(u64);

tokio::task_local! {
    static SHARED: Arc<RequestId>;
    static PLAIN: RequestId;
}

pub fn rows() -> Vec<Row> {
    vec![
        Operations
            .row("context_read", "get an `Arc` of an inherited value")
            .cotask(|| {
                let read = || TaskContext::current().get::<RequestId>().expect("set").0;
                time_reads(move || Tasks::block_on(reads(read).with_value(RequestId(1))))
            })
            .peer("task_local", || {
                let id = || Arc::new(RequestId(1));
                time_reads(move || Boxes::block_on(SHARED.scope(id(), reads(|| SHARED.get().0))))
            }),
        Operations
            .row("context_borrow", "read an inherited value in place")
            .cotask(|| {
                let read = || TaskContext::read(|id: &RequestId| id.0).expect("set");
                time_reads(move || Tasks::block_on(reads(read).with_value(RequestId(1))))
            })
            .peer("task_local", || {
                let read = || PLAIN.with(|id| id.0);
                time_reads(move || Boxes::block_on(PLAIN.scope(RequestId(1), reads(read))))
            }),
        Operations
            .row("context_set", "await a child with a value of its own")
            .cotask(|| {
                loop_here::<Tasks, _>(COUNT, |i| ready_task::<Tasks>(i).with_value(RequestId(i)))
            })
            .peer("task_local", || {
                loop_here::<Boxes, _>(COUNT, |i| {
                    SHARED.scope(Arc::new(RequestId(i)), ready_task::<Boxes>(i))
                })
            })
            .reference("task_local-unshared", || {
                loop_here::<Boxes, _>(COUNT, |i| PLAIN.scope(RequestId(i), ready_task::<Boxes>(i)))
            }),
    ]
}

async fn reads(read: impl Fn() -> u64) -> u64 {
    (0..COUNT).map(|_| black_box(read())).sum()
}

/// Every read must find the value 1.
fn time_reads(run: impl FnMut() -> u64 + 'static) -> Probe {
    Probe::timed(COUNT, COUNT, run)
}
