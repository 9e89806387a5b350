//! [`blocking_wait`], the way from synchronous code into `cotask`.
//!
//! With the `tokio` feature it hands a tokio worker's duties on while it waits.
#![forbid(unsafe_code)]

mod thread_queue;
#[cfg(feature = "tokio")]
mod tokio_runtime;
mod waiter;

use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use cotask_task::__internal::{RootBody, RootJob};
use cotask_task::Try;

use crate::thread_queue::{ThisThread, Wait};
use crate::waiter::{Turn, Waiter};

/// Runs `future` on the calling thread, and blocks until it has ended. It may borrow, and need not
/// be `Send`.
///
/// Meanwhile the thread is the [`current_executor`](cotask_task::current_executor), and the call
/// returns only when the tasks started there have ended too. Nested calls share that queue, and the
/// outermost waits for it. On a pool's worker, a spare thread takes over the worker's duties.
///
/// ```
/// use cotask::{CpuThreadPool, Task, blocking_wait};
///
/// let here = std::thread::current().id();
/// let which_thread = || Task::new(async { std::thread::current().id() });
/// assert_eq!(blocking_wait(which_thread()), here);
///
/// let pool = CpuThreadPool::new(1);
/// assert_ne!(blocking_wait(which_thread().schedule_on(&pool)), here);
/// ```
///
/// # Panics
///
/// It rethrows the future's panic, after cancelling the tasks started on this thread. It also
/// panics, with the reason, instead of starting a wait that can never end:
///
/// - nothing holds the future's waker;
/// - the future waits for a serial executor, and the caller is one of that executor's tasks;
/// - with the `tokio` feature, the caller drives a current-thread runtime or a `LocalSet`.
#[inline]
#[track_caller]
pub fn blocking_wait<F: IntoFuture>(future: F) -> F::Output {
    #[cfg(feature = "tokio")]
    tokio_runtime::check_can_block();
    let wait = Wait::begin();
    let mut waiter = Waiter::reuse();
    let job = RootJob::default();
    let mut body = pin!(RootBody::new(future.into_future()));
    let result = match poll(&job, body.as_mut(), &mut waiter, false) {
        Poll::Ready(result) if !wait.owns_queue() => Some(result),
        polled => finish(&job, body, polled, &mut waiter, &wait),
    };
    waiter.recycle();
    drop(wait);
    match result {
        Some(Ok(value)) => value,
        Some(Err(panic)) => panic.rethrow(),
        None => {
            panic!("this wait can never end: the future is suspended, and nothing holds its waker")
        }
    }
}

#[inline(always)]
fn poll<F: Future>(
    job: &RootJob,
    body: Pin<&mut RootBody<F>>,
    waiter: &mut Waiter,
    stop: bool,
) -> Poll<Try<F::Output>> {
    job.poll::<ThisThread, F>(body, &mut Context::from_waker(waiter.waker()), stop)
}

/// Waits for the job, and then for the thread's queue. Gives `None` if nothing could wake the job.
#[inline(never)]
fn finish<F: Future>(
    job: &RootJob,
    mut body: Pin<&mut RootBody<F>>,
    mut polled: Poll<Try<F::Output>>,
    waiter: &mut Waiter,
    wait: &Wait,
) -> Option<Try<F::Output>> {
    let block = |waiter: &mut Waiter| {
        let mut is_stranded = false;
        let result = loop {
            if let Poll::Ready(result) = polled {
                break result;
            }
            is_stranded |= waiter.next_turn() == Turn::Stranded;
            polled = poll(job, body.as_mut(), waiter, is_stranded);
        };
        if wait.owns_queue() {
            waiter.drain_queue(result.is_err());
        }
        (!is_stranded).then_some(result)
    };
    #[cfg(feature = "tokio")]
    return tokio_runtime::block(waiter, block);
    #[cfg(not(feature = "tokio"))]
    block(waiter)
}
