//! The manual executor as its users see it.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use cotask_task::{Cancelled, Clock, Exception, ExecutorRef};

use super::Deadlock;
use super::driver::Driver;
use crate::handle::executor_handle;

/// An executor for tests. It runs tasks only when told to, on the calling thread, and its tasks'
/// timers follow a virtual clock. A [runnable](cotask_task::Runnable) is one step of a task. Clones
/// are handles to the same executor.
///
/// ```
/// use std::time::Duration;
/// use cotask::{ManualExecutor, sleep};
///
/// let executor = ManualExecutor::new();
/// let nap = executor.spawn(sleep(Duration::from_secs(3600)));
/// executor.advance(Duration::from_secs(3599));
/// assert!(!nap.is_ready());
/// executor.advance(Duration::from_secs(1));
/// assert!(nap.is_ready());
/// ```
///
/// # Dropping
///
/// Dropping the last handle [drains](Self::drain) it, except during a panic. It then cancels the
/// tasks that are left and runs their clean-up, skipping idle time. Clean-up that is stuck is
/// reported to the [failure hook](cotask_task::set_failure_hook). Work that is sent later resolves
/// as cancelled.
#[derive(Clone)]
pub struct ManualExecutor {
    executor: ExecutorRef,
    driver: Arc<Driver>,
}

executor_handle!(ManualExecutor);

impl ManualExecutor {
    /// An executor that runs its tasks first in, first out. The jitter of retries is the same in
    /// every run.
    pub fn new() -> Self {
        Self::with_seed(None)
    }

    /// An executor that picks each runnable at random from those that are queued.
    ///
    /// The order, and the jitter of retries, depend on `seed` alone. So a test that involves no
    /// other thread, clock or source of randomness replays exactly.
    ///
    /// ```
    /// use cotask::{ManualExecutor, Task, collect_any};
    ///
    /// let winner = |seed| {
    ///     let executor = ManualExecutor::seeded(seed);
    ///     let racers = [(); 2].map(|()| Task::ready(()).schedule_on(&executor));
    ///     executor.block_on(collect_any(racers)).0
    /// };
    /// let upset = (0..100).find(|&seed| winner(seed) == 1).unwrap();
    /// assert_eq!(winner(upset), 1);
    /// ```
    pub fn seeded(seed: u64) -> Self {
        Self::with_seed(Some(seed))
    }

    fn with_seed(seed: Option<u64>) -> Self {
        let driver = Arc::new(Driver::new(seed));
        Self { executor: ExecutorRef::from_arc(driver.queue.clone()), driver }
    }

    /// Sets how much real time an idle executor gives other threads to wake a task, before it calls
    /// that a deadlock, or moves its clock past work that it awaits on another executor. The
    /// default is two seconds. A test with no other thread can use zero.
    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        *self.driver.patience.lock() = patience;
        self
    }

    /// Runs one runnable, and returns whether there was one. A task's panic goes to its handle.
    pub fn step(&self) -> bool {
        self.driver.step()
    }

    /// Runs the runnables that are queued now, but none that those queue, and returns how many ran.
    pub fn run(&self) -> usize {
        (1..=self.queued()).rev().take_while(|&left| self.driver.queue.run_one_of(left)).count()
    }

    /// Runs runnables until none is queued, and returns how many ran. The clock stands still.
    pub fn drain(&self) -> usize {
        self.driver.steps().count()
    }

    /// Moves the clock on by `duration`, and returns how many runnables ran.
    ///
    /// It [drains](Self::drain) first, and again at each deadline on the way, so each task sees the
    /// time that it waited for. Timers with the same deadline fire in the order in which they were
    /// set.
    ///
    /// # Panics
    ///
    /// If an `Instant` cannot hold the new time.
    #[track_caller]
    pub fn advance(&self, duration: Duration) -> usize {
        let clock = &self.driver.queue.clock;
        let target = clock.now().checked_add(duration).expect("the clock cannot advance that far");
        let mut steps_run = self.drain();
        while clock.now() < target {
            clock.move_to(clock.next_deadline().map_or(target, |deadline| deadline.min(target)));
            steps_run += self.drain();
        }
        steps_run
    }

    /// Runs `future` as a task, and the other tasks with it, until it has ended.
    ///
    /// Whenever no runnable is queued, the clock jumps to the next deadline. If a task awaits one
    /// on another executor, that first gets the executor's [patience](Self::with_patience) to end
    /// in. The clock waits for no other thread, and does not move while a task keeps yielding.
    ///
    /// The future must be `Send + 'static`. To test a task that borrows, move its data into an
    /// async block and await it there.
    ///
    /// ```
    /// use std::{future::pending, time::Duration};
    /// use cotask::{ManualExecutor, TimedOut, timeout};
    ///
    /// let (executor, day) = (ManualExecutor::new(), Duration::from_secs(86_400));
    /// assert_eq!(executor.block_on(timeout(day, pending::<()>())), Err(TimedOut));
    /// assert_eq!(executor.elapsed(), day);
    /// ```
    ///
    /// # Panics
    ///
    /// It rethrows the task's panic, and panics with the seed and the backtraces on a [`Deadlock`].
    #[track_caller]
    pub fn block_on<F>(&self, future: F) -> F::Output
    where
        F: IntoFuture<Output: Send + 'static, IntoFuture: Send + 'static>,
    {
        match (self.try_block_on(future), self.driver.seed) {
            (Ok(value), _) => value,
            (Err(deadlock), Some(seed)) => panic!("with seed {seed}: {deadlock}"),
            (Err(deadlock), None) => panic!("{deadlock}"),
        }
    }

    /// [`block_on`](Self::block_on), with a deadlock as a value.
    ///
    /// # Errors
    ///
    /// If no runnable is queued, no timer is set, and no other thread wakes a task within the
    /// executor's [patience](Self::with_patience). The stuck tasks are polled again, to see where
    /// they are.
    ///
    /// # Panics
    ///
    /// It rethrows the task's panic.
    pub fn try_block_on<F>(&self, future: F) -> Result<F::Output, Deadlock>
    where
        F: IntoFuture<Output: Send + 'static, IntoFuture: Send + 'static>,
    {
        let mut task = self.spawn(future);
        self.driver.run_until(|| task.is_ready())?;
        match Pin::new(&mut task).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(value) => Ok(value),
            // The task was cancelled, and so is the caller, to whom the handle then answers `Pending`.
            Poll::Pending => Exception::from(Cancelled).rethrow(),
        }
    }

    /// The time on the virtual clock, which is what [`now`](cotask_task::now) gives in its tasks.
    pub fn now(&self) -> Instant {
        self.driver.queue.clock.now()
    }

    /// How far the clock has moved since the executor was made.
    pub fn elapsed(&self) -> Duration {
        self.now() - self.driver.began
    }

    /// How many runnables are queued.
    pub fn queued(&self) -> usize {
        self.driver.queue.len()
    }
}

impl Default for ManualExecutor {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ManualExecutor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ManualExecutor")
            .field("seed", &self.driver.seed)
            .field("queued", &self.queued())
            .field("elapsed", &self.elapsed())
            .finish()
    }
}
