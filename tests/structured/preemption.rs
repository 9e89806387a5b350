//! Where a task that never suspends is not made to yield.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use cotask::{CancellationToken, Task, TaskExt};
use futures::FutureExt;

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
