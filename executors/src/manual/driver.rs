//! Runs the runnables of a manual executor and moves its clock, until they end or are stuck.

use std::iter;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use cotask_task::__internal::report;
use cotask_task::__internal::sync::{Mutex, thread};
use cotask_task::Failure;
use fastrand::Rng;

use super::Deadlock;
use super::clock::VirtualClock;
use super::queue::Queue;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(2);

/// What the handles share. Tasks hold only the queue, so this is dropped with the last handle.
pub(super) struct Driver {
    pub(super) queue: Arc<Queue>,
    pub(super) seed: Option<u64>,
    pub(super) began: Instant,
    pub(super) patience: Mutex<Duration>,
}

impl Driver {
    pub(super) fn new(seed: Option<u64>) -> Self {
        let (began, mut rng) = (Instant::now(), Rng::with_seed(seed.unwrap_or(0)));
        let queue = Arc::new(Queue::new(VirtualClock::new(began, rng.fork()), seed.map(|_| rng)));
        Self { queue, seed, began, patience: Mutex::new(DEFAULT_PATIENCE) }
    }

    pub(super) fn step(&self) -> bool {
        self.queue.run_one_of(usize::MAX)
    }

    /// Runs a runnable for each item, until none is queued.
    pub(super) fn steps(&self) -> impl Iterator<Item = ()> {
        iter::from_fn(|| self.step().then_some(()))
    }

    pub(super) fn run_until(&self, is_done: impl Fn() -> bool) -> Result<(), Deadlock> {
        let patience = *self.patience.lock();
        while !is_done() {
            if self.step() {
                continue;
            }
            match self.queue.clock.next_deadline() {
                Some(_) if self.waits_for_outside_work(patience) => {}
                Some(deadline) => self.queue.clock.move_to(deadline),
                None if self.queue.wait_for_runnable(patience) || is_done() => {}
                None => return Err(self.deadlock()),
            }
        }
        Ok(())
    }

    /// Returns whether there may be something to do before the clock moves.
    fn waits_for_outside_work(&self, patience: Duration) -> bool {
        let outside = &self.queue.clock.outside;
        if !outside.is_under_way(&Waker::from(self.queue.clone())) {
            // Outside work that has just ended woke its waiter first, so look at the queue again.
            return self.queue.len() > 0;
        }
        if !self.queue.wait_for_runnable(patience) {
            outside.give_up();
        }
        true
    }

    fn deadlock(&self) -> Deadlock {
        let roster = &self.queue.roster;
        // Bounded, since the extra poll may set off a task that had only lost its wake.
        let poll_each = || self.steps().take(2 * roster.len()).for_each(drop);
        Deadlock::new(roster.backtraces(poll_each))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if !thread::panicking() {
            self.steps().for_each(drop);
        }
        let queue = &self.queue;
        queue.roster.cancel_all();
        if let Err(stuck) = self.run_until(|| queue.len() == 0 && queue.roster.is_empty()) {
            report(Failure::Stalled(format!(
                "a dropped manual executor left clean-up undone: {stuck}"
            )));
        }
        queue.close();
    }
}
