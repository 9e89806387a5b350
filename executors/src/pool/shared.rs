//! What the handles and the workers of a pool share, and how a job gets in.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cotask_task::__private::sync::atomic::Ordering::Relaxed;
use cotask_task::__private::sync::atomic::{AtomicBool, AtomicU64};
use cotask_task::__private::sync::global;
use cotask_task::__private::sync::thread::{self, JoinHandle};
use cotask_task::{Executor, Roster, Runnable};
use crossbeam_utils::CachePadded;

use super::config::Config;
use super::crew::Crew;
use super::inbox::{Inbox, Priority};
use super::seat::Seat;
use super::sleep::Sleep;
use super::worker::{self, with_local};

/// How long a pool whose workers are all blocked, with no spare left, waits before it adds one.
const STANDSTILL: Duration = Duration::from_millis(10);

pub(super) struct Shared {
    pub(super) inbox: Inbox,
    pub(super) sleep: Sleep,
    pub(super) crew: CachePadded<Crew>,
    pub(super) roster: Arc<Roster>,
    pub(super) config: Config,
    /// How many workers may spin at once: enough to leave cores for those that have work.
    pub(super) max_spinners: usize,
    pub(super) is_stopping: AtomicBool,
    /// Steps that were run at another priority, or by a thread that had lost its seat.
    pub(super) stray_steps: CachePadded<AtomicU64>,
    this: Weak<Self>,
}

impl Shared {
    pub(super) fn new(config: Config) -> Arc<Self> {
        static CORES: global::LazyLock<usize> = global::LazyLock::new(num_cpus::get);
        Arc::new_cyclic(|this| Self {
            inbox: Inbox::default(),
            sleep: Sleep::default(),
            crew: CachePadded::default(),
            roster: Arc::default(),
            config,
            max_spinners: *CORES / 2,
            is_stopping: AtomicBool::new(false),
            stray_steps: CachePadded::default(),
            this: this.clone(),
        })
    }

    /// Queues a job in the inbox.
    #[inline]
    pub(super) fn post(&self, priority: Priority, job: Runnable) {
        self.inbox.push(priority, job);
        self.sleep.announce();
        // That fenced, as the worker that closes the pool does, so one of us finds the job.
        if self.sleep.is_closed() {
            self.inbox.cancel_all();
        }
    }

    /// Queues a job in the calling worker's own seat.
    #[inline]
    pub(super) fn push_to(&self, seat: &Seat, job: Runnable) {
        match seat.push(job) {
            Ok(length) => self.sleep.announce_local(length),
            Err(job) => self.post(Priority::Normal, job),
        }
    }

    pub(super) fn count_stray_step(&self) {
        self.stray_steps.fetch_add(1, Relaxed);
    }

    pub(super) fn is_own_thread(&self) -> bool {
        with_local(self, |local| local.is_some())
    }

    pub(super) fn resize(&self, count: usize) -> io::Result<()> {
        if count == 0 {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a pool needs at least one thread",
            ));
        }
        let (surplus, resized) = self.crew.resize(count, &|number, seat| self.hire(number, seat));
        if !surplus.is_empty() {
            surplus
                .iter()
                .flat_map(|seat| seat.retire())
                .for_each(|job| self.post(Priority::Normal, job));
            self.sleep.wake_all();
        }
        resized
    }

    fn hire(&self, number: usize, seat: Arc<Seat>) -> io::Result<JoinHandle<()>> {
        let pool = self.this.upgrade().expect("the caller holds the pool");
        let mut thread = thread::Builder::new().name(format!("{}-{number}", self.config.name));
        if let Some(bytes) = self.config.stack_size {
            thread = thread.stack_size(bytes);
        }
        thread.spawn(move || {
            worker::main(&pool, seat);
            pool.crew.depart(number);
        })
    }
}

impl Executor for Shared {
    #[inline]
    fn submit(&self, job: Runnable) {
        with_local(self, |local| match local {
            Some(local) if local.is_seated.get() => self.push_to(&local.seat, job),
            _ => self.post(Priority::Normal, job),
        });
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        Some(self.roster.clone())
    }

    fn block_in_place(&self, wait: &mut dyn FnMut()) {
        with_local(self, |local| {
            let Some(local) = local.filter(|local| local.is_seated.replace(false)) else {
                return wait();
            };
            let hire = |number, seat| self.hire(number, seat);
            if !self.crew.vacate(&local.seat, &hire) {
                global::thread::sleep(STANDSTILL);
                self.crew.rescue(&hire);
            }
            wait();
            local.is_seated.set(self.crew.reclaim(&local.seat));
        });
    }

    fn has_waiting_work(&self) -> bool {
        !self.inbox.is_empty()
            || with_local(self, |local| local.is_some_and(|local| local.seat.len() > 0))
    }
}

/// The pool, as an executor for tasks of another priority.
pub(super) struct Lane {
    pub(super) pool: Arc<Shared>,
    pub(super) priority: Priority,
}

impl Executor for Lane {
    fn submit(&self, job: Runnable) {
        self.pool.post(self.priority, job);
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        self.pool.roster()
    }

    fn block_in_place(&self, wait: &mut dyn FnMut()) {
        self.pool.block_in_place(wait);
    }

    fn has_waiting_work(&self) -> bool {
        self.pool.has_waiting_work()
    }
}
