//! One runnable at a time, on another executor's threads.
//!
//! Whoever queues a runnable on an idle executor starts a *drain*: a task on the parent that runs
//! them until there are none. `is_draining` changes under the queue's lock, so there is never a
//! second drain, nor a runnable without one. Nothing can cancel a drain, so the order holds for
//! clean-up too: if the parent refuses it, it moves to the fallback thread and cancels each
//! runnable before running it.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Weak};

use cotask_task::__internal::sync::Mutex;
use cotask_task::__internal::sync::atomic::AtomicBool;
use cotask_task::__internal::sync::atomic::Ordering::Relaxed;
use cotask_task::__internal::{is_fallback_thread, spawn_must_finish};
use cotask_task::{Clock, Executor, ExecutorRef, Next, Roster, Runnable, yield_now};
use crossbeam_utils::CachePadded;

use crate::handle::executor_handle;
use crate::holder::Holder;

/// How many steps run before the parent's other work gets a turn.
const TURN: usize = 32;
/// An idle executor keeps room for this many runnables.
const KEPT_CAPACITY: usize = 256;

/// Runs the steps of tasks on a parent executor one at a time, in the order in which they were
/// queued.
///
/// A step is one poll of a task, so tasks still interleave where they suspend. Each step sees all
/// that the ones before it wrote, though it may be on another thread. The parent's other work gets
/// a turn after every 32 steps, and whenever a task yields while some is waiting. Timers follow the
/// parent's clock. Clones are handles to the same executor.
///
/// ```
/// use std::sync::mpsc;
/// use cotask::{CpuThreadPool, SerialExecutor};
///
/// let pool = CpuThreadPool::new(4);
/// let serial = SerialExecutor::new(&pool);
/// let (log, lines) = mpsc::channel();
/// for line in 0..100 {
///     let log = log.clone();
///     serial.spawn(async move { log.send(line) });
/// }
/// assert!(lines.iter().take(100).eq(0..100));
/// ```
///
/// # Dropping
///
/// Dropping it stops nothing: its tasks are the parent's, which waits for them in a join and
/// cancels them in a shutdown. It does not keep the parent open. Once that has closed, work
/// resolves as cancelled, and clean-up runs on a fallback thread, still one step at a time.
///
/// # Panics
///
/// A `blocking_wait` for one of its tasks panics inside one of its steps, where it could never end.
#[derive(Clone, Debug)]
pub struct SerialExecutor {
    executor: ExecutorRef,
}

executor_handle!(SerialExecutor);

impl SerialExecutor {
    /// A serial executor whose tasks run on `parent`.
    pub fn new<E: Executor + Clone>(parent: &E) -> Self {
        let serial = Arc::new_cyclic(|this| Serial {
            parent: ExecutorRef::new(parent),
            queue: CachePadded::default(),
            holder: Holder::default(),
            has_batch: AtomicBool::new(false),
            this: this.clone(),
        });
        Self { executor: ExecutorRef::from_arc(serial) }
    }
}

struct Serial {
    parent: ExecutorRef,
    queue: CachePadded<Mutex<Queue>>,
    holder: Holder,
    /// Whether the drain has taken runnables that it has yet to run. Only a hint, for the running
    /// task.
    has_batch: AtomicBool,
    this: Weak<Self>,
}

#[derive(Default)]
struct Queue {
    runnables: VecDeque<Runnable>,
    is_draining: bool,
}

impl Serial {
    async fn drain(self: Arc<Self>) {
        // The whole queue is taken at once, so that submitters seldom meet the drain at the lock.
        let mut batch = VecDeque::new();
        self.refill(&mut batch);
        loop {
            self.take_turn(&mut batch);
            if batch.is_empty() {
                return;
            }
            yield_now().await;
        }
    }

    /// Runs some steps. If that leaves `batch` empty, the drain is over.
    fn take_turn(&self, batch: &mut VecDeque<Runnable>) {
        let is_refused = is_fallback_thread();
        for _ in 0..TURN {
            let Some(runnable) = batch.pop_front() else { return };
            self.has_batch.store(!batch.is_empty(), Relaxed);
            let next = self.holder.hold(|| {
                if is_refused {
                    runnable.cancel();
                }
                runnable.step()
            });
            let gives_way = matches!(next, Next::Yielded(_)) && self.parent.has_waiting_work();
            if let Next::Yielded(runnable) | Next::Resumes(runnable) = next {
                self.queue.lock().runnables.push_back(runnable);
            }
            if batch.is_empty() {
                self.refill(batch);
            }
            if gives_way {
                return;
            }
        }
    }

    /// Moves the queue into the empty `batch`, or ends the drain if there is nothing to move.
    fn refill(&self, batch: &mut VecDeque<Runnable>) {
        let mut queue = self.queue.lock();
        mem::swap(&mut queue.runnables, batch);
        if batch.is_empty() {
            queue.is_draining = false;
            queue.runnables.shrink_to(KEPT_CAPACITY);
        }
    }
}

impl Executor for Serial {
    fn submit(&self, runnable: Runnable) {
        let mut queue = self.queue.lock();
        queue.runnables.push_back(runnable);
        if !mem::replace(&mut queue.is_draining, true) {
            drop(queue);
            let this = self.this.upgrade().expect("the caller holds the executor");
            spawn_must_finish(this.drain(), self.parent.clone());
        }
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        self.parent.clock()
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        self.parent.roster()
    }

    fn has_waiting_work(&self) -> bool {
        self.has_batch.load(Relaxed)
            || !self.queue.lock().runnables.is_empty()
            || self.parent.has_waiting_work()
    }

    fn is_held_by_current_thread(&self) -> bool {
        self.holder.is_current_thread() || self.parent.is_held_by_current_thread()
    }
}
