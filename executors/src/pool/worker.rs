//! A worker thread: which job it runs next, and what its jobs can ask of it.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cotask_task::__private::contain;
use cotask_task::__private::sync::{MODELLING, per_thread};
use cotask_task::{ExecutorRef, Next, Runnable};

use super::inbox::Priority;
use super::search::Search;
use super::seat::Seat;
use super::shared::Shared;

/// How many jobs a worker runs between looks at the inbox and the clock.
const TICK: u32 = 61;
/// How long a worker may follow awaits depth first while older jobs wait.
const LONGEST_DIVE: Duration = Duration::from_millis(1);

per_thread! {
    /// It has no destructor, so that other thread-locals can use the pool from theirs.
    static LOCAL: ManuallyDrop<RefCell<Option<Local>>> = ManuallyDrop::new(RefCell::new(None));
}

/// What a job sees of the worker that runs it.
pub(super) struct Local {
    pool: *const Shared,
    /// This thread's own reference to the pool, so that starting a task shares no counter.
    pub(super) executor: ExecutorRef,
    pub(super) seat: Arc<Seat>,
    /// False once the thread has blocked, and a spare has taken the seat.
    pub(super) is_seated: Cell<bool>,
}

/// Lends the calling thread's state, if it belongs to `pool`.
#[inline]
pub(super) fn with_local<R>(pool: &Shared, read: impl FnOnce(Option<&Local>) -> R) -> R {
    LOCAL.with(|local| read(local.borrow().as_ref().filter(|local| ptr::eq(local.pool, pool))))
}

/// The body of each of the pool's threads.
pub(super) fn main(pool: &Arc<Shared>, first_seat: Arc<Seat>) {
    #[cfg(feature = "tokio")]
    let _runtime = pool.config.tokio.as_ref().map(tokio::runtime::Handle::enter);
    let executor = ExecutorRef::from_arc(pool.clone());
    let sit = |seat: &Arc<Seat>| {
        let (executor, seat) = (executor.clone(), seat.clone());
        let local = Local { pool: Arc::as_ptr(pool), executor, seat, is_seated: Cell::new(true) };
        LOCAL.with(|slot| slot.replace(Some(local)));
    };

    sit(&first_seat);
    if let Some(hook) = &pool.config.on_start {
        contain(&**hook);
    }
    let mut seat = first_seat;
    loop {
        Worker { pool, seat, search: Search::new(pool), jobs_run: 0, dive: Dive::No }.run();
        with_local(pool, |local| local.map(|local| local.is_seated.set(false)));
        let Some(vacant) = pool.stand_by() else { break };
        sit(&vacant);
        seat = vacant;
    }
    if let Some(hook) = &pool.config.on_stop {
        contain(&**hook);
    }
    LOCAL.with(|slot| slot.take());
}

struct Worker<'a> {
    pool: &'a Shared,
    seat: Arc<Seat>,
    search: Search,
    jobs_run: u32,
    dive: Dive,
}

/// A dive runs an awaited child ahead of older jobs, and then its parent. That makes recursive
/// fork-join go depth first, in little memory, while everything else stays first in, first out.
enum Dive {
    No,
    /// The clock is read only once the dive has lasted a while.
    Untimed,
    Since(Instant),
}

impl Worker<'_> {
    /// Runs jobs until the pool closes, or the thread loses its seat.
    fn run(mut self) {
        let mut chosen = None;
        while self.is_seated() {
            let Some((job, priority)) = self.next_job(chosen.take()) else { return };
            let next = job.step();
            if priority == Priority::Normal && self.is_seated() {
                self.seat.count_step();
                chosen = self.choose(next);
            } else {
                self.pool.count_stray_step();
                if let Next::Yielded(job) | Next::Resumes(job) = next {
                    self.pool.post(priority, job);
                }
            }
        }
        if let Some(job) = chosen {
            self.pool.post(Priority::Normal, job);
        }
    }

    #[inline]
    fn is_seated(&self) -> bool {
        !self.seat.is_retired()
            && with_local(self.pool, |local| local.is_some_and(|local| local.is_seated.get()))
    }

    #[inline]
    fn next_job(&mut self, chosen: Option<Runnable>) -> Option<(Runnable, Priority)> {
        if let Some(urgent) = self.pool.inbox.pop(Priority::High) {
            if let Some(job) = chosen {
                self.pool.push_to(&self.seat, job);
            }
            return Some((urgent, Priority::High));
        }
        if let Some(job) = chosen {
            return Some((job, Priority::Normal));
        }
        self.dive = Dive::No;
        match self.seat.pop_oldest() {
            Some(job) => Some((job, Priority::Normal)),
            None => self.search.find(self.pool, &self.seat),
        }
    }

    /// The job to run straight after the one that left `next`, if there is a better one than the
    /// oldest.
    #[inline]
    fn choose(&mut self, next: Next) -> Option<Runnable> {
        self.jobs_run = self.jobs_run.wrapping_add(1);
        let is_tick = self.jobs_run.is_multiple_of(TICK);
        if (is_tick || matches!(next, Next::Yielded(_))) && self.pool.inbox.has(Priority::Normal) {
            self.search.admit(self.pool, &self.seat);
        }
        let may_dive = !(is_tick && self.has_dived_too_long());
        match next {
            Next::Awaits(child) if may_dive => {
                if matches!(self.dive, Dive::No) {
                    self.dive = Dive::Untimed;
                }
                self.seat.pop_newest_if(child)
            }
            Next::Resumes(parent) if may_dive && !matches!(self.dive, Dive::No) => Some(parent),
            Next::Yielded(job) | Next::Resumes(job) => {
                self.dive = Dive::No;
                Some(self.seat.rotate(job))
            }
            Next::Awaits(_) | Next::Idle => None,
        }
    }

    fn has_dived_too_long(&mut self) -> bool {
        match self.dive {
            Dive::No => false,
            Dive::Untimed => {
                self.dive = Dive::Since(Instant::now());
                false
            }
            Dive::Since(began) => !MODELLING && began.elapsed() > LONGEST_DIVE,
        }
    }
}
