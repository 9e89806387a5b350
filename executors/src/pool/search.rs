//! How a worker with an empty queue finds a job.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cotask_task::__private::sync::{MODELLING, Spinner};
use cotask_task::Runnable;

use super::crew::Seats;
use super::inbox::Priority;
use super::seat::Seat;
use super::shared::Shared;

/// A look at another seat takes its cache line from a busy worker, so looks are this far apart.
const BETWEEN_LOOKS: Duration = Duration::from_micros(4);
/// A queue this short is stolen from only if it has not run empty between two looks. Otherwise its
/// own worker is keeping up, and would be done with a job before a thief had fetched it.
const SHORT_QUEUE: usize = 4;
/// How many jobs a worker moves from the inbox to its seat at a time.
const BATCH: usize = 64;

pub(super) struct Search {
    seats: Seats,
    /// Each seat's count of refills at the last look.
    refills_seen: Vec<Option<usize>>,
    last_look: Option<Instant>,
    /// Whether a worker has been seen making jobs that could not be stolen.
    saw_churn: bool,
    batch: Vec<Runnable>,
    spinner: Spinner,
    random: fastrand::Rng,
}

impl Search {
    pub(super) fn new(pool: &Shared) -> Self {
        Self {
            seats: pool.crew.seats(),
            refills_seen: Vec::new(),
            last_look: None,
            saw_churn: false,
            batch: Vec::new(),
            spinner: Spinner::new(),
            random: if MODELLING { fastrand::Rng::with_seed(0) } else { fastrand::Rng::new() },
        }
    }

    /// Finds a job, sleeping for as long as it takes. Gives `None` if the seat or the pool has
    /// closed.
    pub(super) fn find(&mut self, pool: &Shared, own: &Arc<Seat>) -> Option<(Runnable, Priority)> {
        if let Some(job) = self.take_from_inbox(pool, own) {
            return Some((job, Priority::Normal));
        }
        pool.sleep.begin_search();
        self.forget();
        let found = loop {
            if own.is_retired() || pool.sleep.is_closed() {
                break None;
            }
            if let Some(found) = self.spin(pool, own) {
                break Some(found);
            }
            own.shrink();
            let watches = std::mem::take(&mut self.saw_churn);
            pool.sleep.sleep(watches, |is_watched| pool.last_look(own, is_watched));
            self.spinner.woke();
        };
        pool.sleep.end_search(|| {
            pool.crew.refresh(&mut self.seats);
            !pool.inbox.is_empty() || self.seats.iter().any(|seat| seat.len() > 0)
        });
        found
    }

    /// Moves a batch of outside submissions to the back of the worker's queue.
    pub(super) fn admit(&mut self, pool: &Shared, own: &Seat) {
        self.batch.extend(pool.inbox.drain(Priority::Normal).take(BATCH));
        self.keep_batch(pool, own);
    }

    fn take_from_inbox(&mut self, pool: &Shared, own: &Seat) -> Option<Runnable> {
        let first = pool.inbox.pop(Priority::Normal)?;
        if pool.inbox.has(Priority::Normal) {
            self.admit(pool, own);
        }
        Some(first)
    }

    fn keep_batch(&mut self, pool: &Shared, own: &Seat) {
        if !self.batch.is_empty() {
            own.append(&mut self.batch);
            self.batch.drain(..).for_each(|refused| pool.post(Priority::Normal, refused));
            // While it was in neither queue, a worker may have seen nothing and gone to sleep.
            pool.sleep.announce();
        }
    }

    fn forget(&mut self) {
        self.refills_seen.clear();
        (self.last_look, self.saw_churn) = (None, false);
    }

    fn spin(&mut self, pool: &Shared, own: &Arc<Seat>) -> Option<(Runnable, Priority)> {
        if pool.sleep.searchers() > pool.max_spinners {
            return self.probe(pool, own);
        }
        let mut spinner = self.spinner;
        let found = spinner.spin(|| self.probe(pool, own));
        self.spinner = spinner;
        found
    }

    fn probe(&mut self, pool: &Shared, own: &Arc<Seat>) -> Option<(Runnable, Priority)> {
        let posted = |priority| pool.inbox.pop(priority).map(|job| (job, priority));
        posted(Priority::High)
            .or_else(|| {
                let normal = self.take_from_inbox(pool, own).or_else(|| self.steal(pool, own));
                normal.map(|job| (job, Priority::Normal))
            })
            .or_else(|| posted(Priority::Low))
    }

    fn steal(&mut self, pool: &Shared, own: &Arc<Seat>) -> Option<Runnable> {
        pool.crew.refresh(&mut self.seats);
        let count = self.seats.len();
        // Not `count < 2`: a seat leaves the list a moment before it is retired.
        let is_alone = self.seats.iter().all(|seat| Arc::ptr_eq(seat, own));
        if is_alone || !self.is_time_to_look() {
            return None;
        }
        self.refills_seen.resize(count, None);
        let first = self.random.usize(..count);
        for index in (first..count).chain(0..first) {
            let victim = &self.seats[index];
            if Arc::ptr_eq(victim, own) {
                continue;
            }
            let (length, refills) = (victim.len(), victim.refills());
            let before = self.refills_seen[index].replace(refills);
            self.saw_churn |= !MODELLING && before.is_some_and(|before| before != refills);
            if length > SHORT_QUEUE || (length > 0 && (MODELLING || before == Some(refills))) {
                victim.steal_into(&mut self.batch);
            }
            if !self.batch.is_empty() {
                let oldest = self.batch.remove(0);
                self.keep_batch(pool, own);
                return Some(oldest);
            }
        }
        None
    }

    fn is_time_to_look(&mut self) -> bool {
        let now = Instant::now();
        let is_time = MODELLING || self.last_look.is_none_or(|last| now - last >= BETWEEN_LOOKS);
        if is_time {
            self.last_look = Some(now);
        }
        is_time
    }
}
