//! How a worker gets runnables from outside its own queue.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{hint, mem};

use cotask_task::__internal::sync::{MODELLING, Spinner};
use cotask_task::__internal::{Loan, Thief};
use cotask_task::Runnable;

use super::injector::Priority;
use super::local_queue::LocalQueue;
use super::registry::Queues;
use super::run_queue::RunQueue;
use super::shared::Shared;
use super::sleep::SHORT_QUEUE;

/// How many runnables a worker moves from the injector to its queue at a time.
pub(super) const BATCH: usize = 64;
/// A look at another queue takes its cache line from a busy worker, so looks are this far apart.
const BETWEEN_LOOKS: Duration = Duration::from_micros(4);
/// After this many looks at forks that came to nothing, a worker watches instead. Each look delays
/// the thread that forks.
const FRUITLESS_LOOKS: u8 = 6;

pub(super) enum Work {
    Runnable(Runnable, Priority),
    Fork(Loan),
}

pub(super) struct Search<'a> {
    pool: &'a Shared,
    own: &'a Arc<LocalQueue>,
    thief: &'a Thief,
    /// Looks at forks since one was worth stealing, or since the last sleep.
    fruitless_looks: u8,
    queues: Queues,
    /// For each of `queues`, what it showed at the last look.
    seen: Vec<Seen>,
    last_look: Option<Instant>,
    /// Whether a worker has been seen running what it queues too soon for it to be stolen.
    saw_churn: bool,
    /// Runnables on their way to the worker's own queue.
    batch: Vec<Runnable>,
    spinner: Spinner,
    random: fastrand::Rng,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    refills: Option<usize>,
    steps: Option<u64>,
}

impl<'a> Search<'a> {
    pub(super) fn new(pool: &'a Shared, own: &'a Arc<LocalQueue>, thief: &'a Thief) -> Self {
        Self {
            pool,
            own,
            thief,
            fruitless_looks: 0,
            queues: pool.registry.queues(),
            seen: Vec::new(),
            last_look: None,
            saw_churn: false,
            batch: Vec::new(),
            spinner: Spinner::new(),
            random: if MODELLING { fastrand::Rng::with_seed(0) } else { fastrand::Rng::new() },
        }
    }

    /// Finds work for a worker whose queue is empty, sleeping for as long as it takes. Gives
    /// `None` if that queue has been retired or the pool has closed.
    pub(super) fn find(&mut self) -> Option<Work> {
        let (pool, own) = (self.pool, self.own);
        self.thief.rest();
        pool.sleep.begin_search();
        self.seen.clear();
        (self.last_look, self.saw_churn) = (None, false);
        let found = loop {
            if own.is_retired() || pool.sleep.is_closed() {
                break None;
            }
            if let Some(found) = self.spin() {
                break Some(found);
            }
            own.shrink();
            let watches = mem::take(&mut self.saw_churn) || self.fruitless_looks >= FRUITLESS_LOOKS;
            if watches || !pool.forks.may_have_work() {
                self.fruitless_looks = 0;
            }
            pool.sleep.sleep(watches, |is_watched| pool.last_look(own, is_watched));
            self.spinner.woke();
            if watches && let Some(found) = self.look_afresh() {
                break Some(found);
            }
        };
        pool.sleep.end_search(|| {
            pool.registry.refresh(&mut self.queues);
            !pool.injector.is_empty() || self.queues.have_work() || pool.forks.may_have_work()
        });
        found
    }

    pub(super) fn run_fork(&mut self, loan: Loan) {
        if self.thief.run(loan) {
            self.fruitless_looks = 0;
        }
    }

    /// Takes the first outside submission, and moves a batch of the next to the worker's queue.
    pub(super) fn take_injected(&mut self) -> Option<Runnable> {
        let first = self.pool.injector.pop(Priority::Normal)?;
        self.admit_injected();
        Some(first)
    }

    /// Moves a batch of outside submissions to the worker's queue, and says whether there were any.
    #[inline]
    pub(super) fn admit_injected(&mut self) -> bool {
        let has_any = self.pool.injector.has(Priority::Normal);
        if has_any {
            self.batch.extend(self.pool.injector.drain_normal().take(BATCH));
            self.keep_batch(RunQueue::append);
        }
        has_any
    }

    /// For a busy worker: steals from a queue whose owner has not ended a step since the last call.
    pub(super) fn steal_from_stalled(&mut self) {
        self.steal(|victim, seen| {
            let steps = Some(victim.steps());
            mem::replace(&mut seen.steps, steps) == steps
        });
        self.keep_batch(RunQueue::prepend);
    }

    fn spin(&mut self) -> Option<Work> {
        if self.pool.sleep.searchers() > self.pool.max_spinners {
            return self.probe();
        }
        let mut spinner = self.spinner;
        let found = spinner.spin(|| self.probe());
        self.spinner = spinner;
        found
    }

    /// Any busy queue runs empty during a watch, so what was seen before it shows nothing. This
    /// takes a first look, and lasts until the second is due, however short the next spin is.
    fn look_afresh(&mut self) -> Option<Work> {
        self.seen.clear();
        self.last_look = None;
        let mut found = self.probe();
        let began = Instant::now();
        while found.is_none() && began.elapsed() < BETWEEN_LOOKS {
            hint::spin_loop();
            found = self.probe();
        }
        found
    }

    /// Looks everywhere once, in the order of priority.
    fn probe(&mut self) -> Option<Work> {
        let injector = &self.pool.injector;
        let pop = |priority| injector.pop(priority).map(|found| Work::Runnable(found, priority));
        let normal = |found| Work::Runnable(found, Priority::Normal);
        pop(Priority::High).or_else(|| self.take_injected().map(normal)).or_else(|| {
            let has_low = injector.has(Priority::Low);
            // A worker that leaves for a runnable of low priority will not look again soon.
            let takes_any = has_low || MODELLING;
            if !takes_any && !self.is_time_to_look() {
                return None;
            }
            let stolen = self.steal_one(takes_any).map(normal).or_else(|| self.steal_fork());
            stolen.or_else(|| has_low.then(|| pop(Priority::Low))?)
        })
    }

    fn steal_fork(&mut self) -> Option<Work> {
        if !self.pool.forks.may_have_work() || self.fruitless_looks >= FRUITLESS_LOOKS {
            return None;
        }
        self.fruitless_looks += u8::from(!MODELLING);
        self.thief.steal().map(Work::Fork)
    }

    /// Steals a runnable to run now, and keeps the rest of the loot. Unless it `takes_any`, it
    /// steals from a short queue only if that has not run empty between two looks.
    fn steal_one(&mut self, takes_any: bool) -> Option<Runnable> {
        let mut saw_churn = false;
        self.steal(|victim, seen| {
            let refills = victim.refills();
            let before = seen.refills.replace(refills);
            saw_churn |= !takes_any && before.is_some_and(|before| before != refills);
            takes_any || victim.len() > SHORT_QUEUE || before == Some(refills)
        });
        self.saw_churn |= saw_churn;
        let first = (!self.batch.is_empty()).then(|| self.batch.remove(0));
        self.keep_batch(RunQueue::prepend);
        first
    }

    /// Fills the batch from one of the other queues for which `is_victim` holds.
    fn steal(&mut self, mut is_victim: impl FnMut(&LocalQueue, &mut Seen) -> bool) {
        self.pool.registry.refresh(&mut self.queues);
        let count = self.queues.len();
        self.seen.resize(count, Seen::default());
        // The list is empty if the pool has failed to start.
        let first = self.random.usize(..count.max(1));
        for index in (first..count).chain(0..first) {
            let queue = &self.queues[index];
            let is_own = Arc::ptr_eq(queue, self.own);
            if !is_own && is_victim(queue, &mut self.seen[index]) && queue.len() > 0 {
                queue.steal_into(&mut self.batch);
            }
            if !self.batch.is_empty() {
                return;
            }
        }
    }

    fn keep_batch(&mut self, add: fn(&mut RunQueue, &mut Vec<Runnable>)) {
        if !self.batch.is_empty() {
            self.own.unless_retired(|queue| add(queue, &mut self.batch));
            self.batch.drain(..).for_each(|refused| self.pool.inject_normal(refused));
            // While the batch was in no queue, a worker may have seen nothing and gone to sleep.
            self.pool.sleep.announce();
        }
    }

    fn is_time_to_look(&mut self) -> bool {
        self.pool.registry.refresh(&mut self.queues);
        // Not `len() < 2`: a queue leaves the list a moment before it is retired.
        let is_alone = self.queues.iter().all(|queue| Arc::ptr_eq(queue, self.own));
        // A thread that has given up its queue may still offer a fork.
        if is_alone && !self.pool.forks.may_have_work() {
            return false;
        }
        let now = Instant::now();
        let is_time = self.last_look.is_none_or(|last| now - last >= BETWEEN_LOOKS);
        if is_time {
            self.last_look = Some(now);
        }
        is_time
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pool::fixtures::{fill, inert_pool};

    /// Lends a worker's search, and another worker's queue that holds `length` runnables.
    fn beside_a_queue_of(length: usize, test: fn(&mut Search<'_>, &Arc<Shared>, &LocalQueue)) {
        let pool = inert_pool();
        let queues = pool.registry.queues();
        fill(&pool, &queues[1], length);
        pool.forks
            .enrol(|thief| test(&mut Search::new(&pool, &queues[0], thief), &pool, &queues[1]));
    }

    #[test]
    fn a_long_queue_is_stolen_from_at_the_first_look() {
        beside_a_queue_of(SHORT_QUEUE + 1, |search, _, _| {
            assert!(search.steal_one(false).is_some())
        });
    }

    #[test]
    fn a_short_queue_is_stolen_from_at_the_second_look() {
        beside_a_queue_of(SHORT_QUEUE, |search, _, _| {
            assert!(search.steal_one(false).is_none());
            assert!(search.steal_one(false).is_some());
            assert!(!search.saw_churn);
        });
    }

    #[test]
    fn a_short_queue_that_runs_empty_between_two_looks_is_left_alone() {
        beside_a_queue_of(1, |search, pool, queue| {
            assert!(search.steal_one(false).is_none());
            queue.pop().unwrap().run();
            fill(pool, queue, 1);
            assert!(search.steal_one(false).is_none());
            assert!(search.saw_churn);
        });
    }
}
