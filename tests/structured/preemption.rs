//! When a task that never suspends is made to yield, and when it is not.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use cotask::{CancellationToken, CpuThreadPool, Task, TaskExt, blocking_wait, sleep, yield_now};
use futures::FutureExt;

use crate::kit::poll_once;
use crate::support::tally::Tally;
use crate::support::watchdog;

#[test]
fn a_cancelled_job_is_not_made_to_yield_under_another_waker_without_data() {
    let token = CancellationToken::new();
    let busy = async {
        token.cancel();
        let began = Instant::now();
        while began.elapsed() < Duration::from_millis(20) {
            assert_eq!(Task::ready(1).now_or_never(), Some(1));
        }
    };
    let busy = pin!(busy.with_cancellation(token.clone()));
    assert_eq!(busy.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(Ok(())));
}

/// Awaits ready tasks until `stops` has been bumped.
async fn busy_until(stops: &Tally) {
    while stops.get() == 0 {
        Task::ready(()).await;
    }
}

#[test]
fn a_busy_branch_makes_way_for_another_branch_of_its_task_that_was_woken() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        blocking_wait(pool.spawn(async {
            // One is woken by the task itself, and one by the timer's thread.
            for wake in [Task::new(yield_now()), Task::new(sleep(Duration::from_millis(5)))] {
                let stops = Tally::default();
                futures::join!(wake.map(|()| stops.bump()), busy_until(&stops));
            }
        }));
    });
}

#[test]
fn a_blocked_threads_task_is_not_made_to_yield() {
    let mut busy = pin!(async {
        let began = Instant::now();
        while began.elapsed() < Duration::from_millis(20) {
            Task::ready(()).await;
        }
    });
    assert!(blocking_wait(poll_once(&mut busy)).is_ready());
}
