//! A worker thread: what it runs next, and what its tasks can ask of it.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;
use std::time::Instant;

use cotask_task::__internal::contain;
use cotask_task::__internal::sync::per_thread;
use cotask_task::{ExecutorRef, Next, Runnable};

use super::injector::Priority;
use super::local_queue::LocalQueue;
use super::registry::Queues;
use super::run_queue::Origin;
use super::search::{BATCH, Search, Work};
use super::shared::Shared;
use super::time_slice::TimeSlice;

per_thread! {
    /// It has no destructor, so that other thread-locals can use the pool from theirs.
    static LOCAL: ManuallyDrop<RefCell<Option<Local>>> = ManuallyDrop::new(RefCell::new(None));
}

/// What a task sees of the worker that runs it.
pub(super) struct Local {
    pool: *const Shared,
    /// This thread's own reference to the pool, so that starting a task shares no counter.
    pub(super) executor: ExecutorRef,
    pub(super) queue: Arc<LocalQueue>,
    /// False once the thread has blocked, and a spare has taken the queue.
    pub(super) owns_queue: Cell<bool>,
    /// The priority of the running task.
    pub(super) priority: Cell<Priority>,
    /// Refreshed before each use.
    pub(super) all_queues: RefCell<Queues>,
}

/// Lends the calling thread's state, if it belongs to `pool`.
#[inline]
pub(super) fn with_local<R>(pool: &Shared, read: impl FnOnce(Option<&Local>) -> R) -> R {
    LOCAL.with(|local| read(local.borrow().as_ref().filter(|local| ptr::eq(local.pool, pool))))
}

/// The body of each of the pool's threads.
pub(super) fn main(pool: &Arc<Shared>, first_queue: Arc<LocalQueue>) {
    #[cfg(feature = "tokio")]
    let _runtime = pool.config.tokio.as_ref().map(tokio::runtime::Handle::enter);
    let executor = ExecutorRef::from_arc(pool.clone());
    let take_over = |queue| {
        let local = Local {
            pool: Arc::as_ptr(pool),
            executor: executor.clone(),
            queue,
            owns_queue: Cell::new(true),
            priority: Cell::new(Priority::Normal),
            all_queues: RefCell::default(),
        };
        LOCAL.with(|slot| slot.replace(Some(local)));
    };

    take_over(first_queue);
    if let Some(hook) = &pool.config.on_start {
        contain(&**hook);
    }
    loop {
        with_local(pool, |local| {
            let local = local.expect("the thread has just taken a queue");
            pool.forks.enrol(|thief| {
                let search = Search::new(pool, &local.queue, thief);
                Worker { pool, local, search, slice: TimeSlice::begin() }.run();
            });
            local.owns_queue.set(false);
        });
        let Some(queue) = pool.wait_as_spare() else { break };
        take_over(queue);
    }
    if let Some(hook) = &pool.config.on_stop {
        contain(&**hook);
    }
    LOCAL.with(|slot| slot.take());
}

struct Worker<'a> {
    pool: &'a Shared,
    local: &'a Local,
    search: Search<'a>,
    slice: TimeSlice,
}

/// A runnable that a step has left for the worker to queue.
type Successor = Option<(Runnable, Origin)>;

impl Worker<'_> {
    /// Runs steps until the pool closes, or the thread loses its queue.
    fn run(mut self) {
        let mut successor = None;
        while self.owns_queue() {
            match self.next(successor.take()) {
                Some(Work::Runnable(runnable, priority)) => {
                    successor = self.step(runnable, priority)
                }
                Some(Work::Fork(loan)) => self.search.run_fork(loan),
                None => return,
            }
        }
        if let Some((runnable, _)) = successor {
            self.pool.inject_normal(runnable);
        }
    }

    #[inline]
    fn owns_queue(&self) -> bool {
        self.local.owns_queue.get() && !self.local.queue.is_retired()
    }

    /// Runs `runnable`. A successor is returned only if it belongs in the worker's own queue.
    #[inline]
    fn step(&self, runnable: Runnable, priority: Priority) -> Successor {
        self.local.priority.set(priority);
        let successor = match runnable.step() {
            Next::Resumes(parent) => Some((parent, Origin::Running)),
            Next::Yielded(same) => Some((same, Origin::Yield)),
            Next::Awaits(_) | Next::Idle => None,
        };
        if priority == Priority::Normal && self.owns_queue() {
            self.local.queue.count_step();
            return successor;
        }
        self.pool.count_other_step();
        if let Some((runnable, origin)) = successor {
            self.pool.inject(priority, runnable, origin);
        }
        None
    }

    /// Queues `successor`, and chooses what to run.
    #[inline]
    fn next(&mut self, mut successor: Successor) -> Option<Work> {
        let queue = &*self.local.queue;
        // An idle worker takes from the injector below, and one with a long queue once a round.
        let length = queue.len() + usize::from(successor.is_some());
        if (1..BATCH).contains(&length) && self.search.admit_injected() {
            self.slice.check_soon();
        }
        if let Some(now) = self.slice.count_step() {
            self.push(successor.take());
            self.end_slice(now);
        }
        if let Some(urgent) = self.pool.injector.pop(Priority::High) {
            self.push(successor);
            return Some(Work::Runnable(urgent, Priority::High));
        }
        let normal = match successor {
            Some((runnable, origin)) => Some(queue.exchange(runnable, origin)),
            None => queue.pop().or_else(|| self.search.take_injected()),
        };
        normal.map(|runnable| Work::Runnable(runnable, Priority::Normal)).or_else(|| self.find())
    }

    fn push(&self, successor: Successor) {
        if let Some((runnable, origin)) = successor {
            self.pool.push_local(&self.local.queue, runnable, origin);
        }
    }

    /// Gives a turn to whatever has been waiting, here or in another queue.
    #[cold]
    fn end_slice(&mut self, now: Instant) {
        if self.local.queue.is_round_over() {
            self.search.admit_injected();
        }
        if self.local.queue.end_slice(now) {
            self.search.steal_from_stalled();
        }
        self.pool.injector.end_slice(now);
    }

    fn find(&mut self) -> Option<Work> {
        let found = self.search.find()?;
        // Each runnable of low priority takes a search, and its queue needs slices to end too.
        if !matches!(found, Work::Runnable(_, Priority::Low)) {
            self.slice = TimeSlice::begin();
        }
        Some(found)
    }
}
