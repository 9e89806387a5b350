//! What the handles and the workers of a pool share, and how a runnable gets in.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cotask_task::__internal::ForkRegistry;
use cotask_task::__internal::sync::atomic::Ordering::Relaxed;
use cotask_task::__internal::sync::atomic::{AtomicBool, AtomicU64};
use cotask_task::__internal::sync::global;
use cotask_task::__internal::sync::thread::{self, JoinHandle};
use cotask_task::{Executor, ExecutorRef, Roster, Runnable};
use crossbeam_utils::CachePadded;

use super::config::{Config, core_count};
use super::injector::{Injector, Priority};
use super::local_queue::LocalQueue;
use super::registry::Registry;
use super::run_queue::Origin;
use super::sleep::Sleep;
use super::worker::{self, with_local};

/// How long a pool whose workers are all blocked, with no spare left, waits before it adds one.
const STANDSTILL: Duration = Duration::from_millis(10);

pub(super) struct Shared {
    pub(super) injector: Injector,
    pub(super) sleep: Sleep,
    pub(super) registry: CachePadded<Registry>,
    pub(super) forks: Arc<ForkRegistry>,
    pub(super) roster: Arc<Roster>,
    pub(super) config: Config,
    /// How many workers may spin at once: enough to leave cores for those that have work.
    pub(super) max_spinners: usize,
    pub(super) is_stopping: AtomicBool,
    /// Steps that no local queue counts: those of another priority, and those during which the
    /// thread lost its queue.
    pub(super) other_steps: CachePadded<AtomicU64>,
    this: Weak<Self>,
}

impl Shared {
    pub(super) fn new(config: Config) -> Arc<Self> {
        static CORES: global::LazyLock<usize> = global::LazyLock::new(core_count);
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            injector: Injector::default(),
            sleep: Sleep::default(),
            registry: CachePadded::default(),
            forks: ForkRegistry::new({
                let pool = this.clone();
                move || pool.upgrade().iter().for_each(|pool| pool.sleep.announce_fork())
            }),
            roster: Arc::default(),
            config,
            max_spinners: *CORES / 2,
            is_stopping: AtomicBool::new(false),
            other_steps: CachePadded::default(),
            this: this.clone(),
        })
    }

    /// Queues a runnable in the injector.
    #[inline]
    pub(super) fn inject(&self, priority: Priority, runnable: Runnable, origin: Origin) {
        self.injector.push(priority, runnable, origin);
        self.sleep.announce();
        // `announce` has fenced, as the worker that closes the pool does. So either we see that the
        // pool has closed, or that worker sees the runnable and cancels it.
        if self.sleep.is_closed() {
            self.injector.cancel_all();
        }
    }

    /// Queues a runnable of normal priority for whichever worker comes first.
    #[inline]
    pub(super) fn inject_normal(&self, runnable: Runnable) {
        self.inject(Priority::Normal, runnable, Origin::Outside);
    }

    /// Queues a runnable in the calling worker's own queue.
    #[inline]
    pub(super) fn push_local(&self, own: &LocalQueue, runnable: Runnable, origin: Origin) {
        match own.push(runnable, origin) {
            Ok(length) => self.sleep.announce_local(length),
            Err(refused) => self.inject_normal(refused),
        }
    }

    pub(super) fn count_other_step(&self) {
        self.other_steps.fetch_add(1, Relaxed);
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
        let spawn = |number, queue| self.spawn_thread(number, queue);
        let (surplus, resized) = self.registry.resize(count, &spawn);
        if !surplus.is_empty() {
            let displaced = surplus.iter().flat_map(|queue| queue.retire());
            displaced.for_each(|runnable| self.inject_normal(runnable));
            self.sleep.wake_all();
        }
        resized
    }

    fn spawn_thread(&self, number: usize, queue: Arc<LocalQueue>) -> io::Result<JoinHandle<()>> {
        let pool = self.this.upgrade().expect("the caller holds the pool");
        let mut thread = thread::Builder::new().name(format!("{}-{number}", self.config.name));
        if let Some(bytes) = self.config.stack_size {
            thread = thread.stack_size(bytes);
        }
        thread.spawn(move || {
            worker::main(&pool, queue);
            pool.registry.note_exit(number);
        })
    }
}

impl Executor for Shared {
    #[inline]
    fn submit(&self, runnable: Runnable) {
        with_local(self, |local| match local {
            Some(local) if local.owns_queue.get() => {
                self.push_local(&local.queue, runnable, Origin::Running);
            }
            _ => self.inject_normal(runnable),
        });
    }

    fn executor_ref(&self) -> Option<ExecutorRef> {
        with_local(self, |local| Some(local?.executor.clone()))
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        Some(self.roster.clone())
    }

    fn block_in_place(&self, wait: &mut dyn FnMut()) {
        with_local(self, |local| {
            let Some(local) = local.filter(|local| local.owns_queue.replace(false)) else {
                return wait();
            };
            let spawn = |number, queue| self.spawn_thread(number, queue);
            if !self.registry.release(&local.queue, &spawn) {
                global::thread::sleep(STANDSTILL);
                self.registry.rescue(&spawn);
            }
            wait();
            local.owns_queue.set(self.registry.reclaim(&local.queue));
        });
    }

    /// Every queue counts, since its own worker may be stuck in a long step.
    fn has_waiting_work(&self) -> bool {
        !self.injector.is_empty()
            || with_local(self, |local| {
                local.is_some_and(|local| {
                    let mut queues = local.all_queues.borrow_mut();
                    self.registry.refresh(&mut queues);
                    queues.have_work()
                })
            })
    }
}

/// The pool, as an executor for tasks of another priority than the normal.
pub(super) struct Prioritized {
    pub(super) pool: Arc<Shared>,
    pub(super) priority: Priority,
}

impl Executor for Prioritized {
    fn submit(&self, runnable: Runnable) {
        let running = with_local(&self.pool, |local| local.map(|local| local.priority.get()));
        let origin = if running == Some(self.priority) { Origin::Running } else { Origin::Outside };
        self.pool.inject(self.priority, runnable, origin);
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
