//! A tokio runtime as an executor.

use std::future;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use cotask_task::__internal::{fallback_thread, is_fallback_thread};
use cotask_task::{Alarm, Clock, Executor, ExecutorRef, Runnable, sleep};
use tokio::runtime::Handle;
use tokio::task::coop::unconstrained;

use crate::handle::executor_handle;

/// Tokio rounds a deadline up by as much as this, and panics if that overflows.
const TIMER_RESOLUTION: Duration = Duration::from_millis(1);

/// Runs tasks on a tokio runtime, where they can use its sockets and timers.
///
/// [`sleep`], [`timeout`](cotask_task::timeout) and [`now`](cotask_task::now)
/// follow the runtime's clock, so `tokio::time::pause` applies to them. They need its time driver,
/// as tokio's own timers do. Clones are handles to the same executor.
///
/// ```
/// use cotask::{CpuThreadPool, Task, TokioExecutor, blocking_wait};
///
/// let runtime = tokio::runtime::Runtime::new().unwrap();
/// let io = TokioExecutor::new(runtime.handle().clone());
/// let pool = CpuThreadPool::new(1);
///
/// let sum = pool.spawn(async move {
///     let fetch = Task::new(async { tokio::spawn(async { vec![1, 2, 3] }).await.unwrap() });
///     fetch.schedule_on(&io).await.iter().sum::<i32>()
/// });
/// assert_eq!(blocking_wait(sum), 6);
/// ```
///
/// # Dropping
///
/// Dropping it stops nothing, and it does not keep the runtime running. Once that has shut down, a
/// task is cancelled when it is next queued, and is dropped on a fallback thread, which runs its
/// clean-up. A program that ends waits up to two seconds for that.
#[derive(Clone, Debug)]
pub struct TokioExecutor {
    executor: ExecutorRef,
}

executor_handle!(TokioExecutor);

impl TokioExecutor {
    /// An executor whose tasks run on `runtime`.
    pub fn new(runtime: Handle) -> Self {
        Self { executor: ExecutorRef::from_arc(Arc::new(Runtime(runtime))) }
    }

    /// An executor for the runtime that the caller is in.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    #[track_caller]
    pub fn current() -> Self {
        Self::new(Handle::current())
    }
}

#[derive(Clone)]
struct Runtime(Handle);

impl Executor for Runtime {
    fn submit(&self, runnable: Runnable) {
        self.0.submit(runnable);
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        Some(Arc::new(self.clone()))
    }

    /// Always true: tokio does not say what is queued, and even an idle worker has I/O to poll.
    fn has_waiting_work(&self) -> bool {
        true
    }
}

impl Clock for Runtime {
    fn now(&self) -> Instant {
        let _entered = self.0.enter();
        tokio::time::Instant::now().into_std()
    }

    fn alarm(&self, deadline: Instant) -> Alarm {
        if deadline.checked_add(TIMER_RESOLUTION).is_none() {
            return Box::pin(future::pending());
        }
        Box::pin(self.clone().wait_until(deadline))
    }
}

impl Runtime {
    async fn wait_until(self, deadline: Instant) {
        // Out of budget, a tokio timer wakes its waker early, which would set a timeout off.
        let mut timer = pin!(unconstrained({
            let _entered = self.0.enter();
            tokio::time::sleep_until(deadline.into())
        }));
        // Clean-up on the fallback thread has outlived the runtime, whose timers now panic.
        let has_fired = future::poll_fn(|cx| {
            if is_fallback_thread() {
                Poll::Ready(false)
            } else {
                timer.as_mut().poll(cx).map(|()| true)
            }
        });
        if !has_fired.await {
            fallback_thread().spawn(sleep(deadline.saturating_duration_since(self.now()))).await;
        }
    }
}
