//! The pool's local queues, and the threads that own them.
//!
//! A *worker* is a thread that owns a queue. One that blocks releases its queue, which is *unowned*
//! until a *spare* thread takes it or the worker comes back.

use std::collections::HashMap;
use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use cotask_task::__internal::sync::atomic::AtomicUsize;
use cotask_task::__internal::sync::atomic::Ordering::Relaxed;
use cotask_task::__internal::sync::thread::{self, JoinHandle};
use cotask_task::__internal::sync::{Condvar, Mutex};

use super::local_queue::LocalQueue;

/// How long a spare thread waits for a queue before it exits.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// Beyond this many blocked workers, a spare is started only if the pool would stand still.
const MAX_SPARES: usize = 256;

/// Starts a thread that owns a queue. It is given the thread's number.
pub(super) type SpawnThread<'a> = &'a dyn Fn(usize, Arc<LocalQueue>) -> io::Result<JoinHandle<()>>;

#[derive(Default)]
pub(super) struct Registry {
    state: Mutex<State>,
    /// Counts the changes to the list of queues, so that a worker can keep its own copy.
    version: AtomicUsize,
    /// Tells spares of an unowned queue.
    queue_released: Condvar,
    thread_exited: Condvar,
}

#[derive(Default)]
struct State {
    queues: Arc<[Arc<LocalQueue>]>,
    unowned: Vec<Arc<LocalQueue>>,
    /// Threads that have not finished their last hook.
    threads: usize,
    /// Those of them that own a queue or are in a runnable.
    working: usize,
    /// Those of them that wait for a queue.
    spare: usize,
    /// Threads that have ever been started, which numbers the next.
    spawned: usize,
    handles: HashMap<usize, JoinHandle<()>>,
    retired_steps: u64,
    is_closed: bool,
}

/// The list of queues, as of some moment.
#[derive(Default)]
pub(super) struct Queues {
    list: Arc<[Arc<LocalQueue>]>,
    version: usize,
}

impl Queues {
    /// Whether any of the queues holds a runnable.
    pub(super) fn have_work(&self) -> bool {
        self.iter().any(|queue| queue.len() > 0)
    }
}

impl Deref for Queues {
    type Target = [Arc<LocalQueue>];

    fn deref(&self) -> &[Arc<LocalQueue>] {
        &self.list
    }
}

impl Registry {
    pub(super) fn queues(&self) -> Queues {
        let state = self.state.lock();
        Queues { list: state.queues.clone(), version: self.version.load(Relaxed) }
    }

    #[inline]
    pub(super) fn refresh(&self, queues: &mut Queues) {
        if queues.version != self.version.load(Relaxed) {
            *queues = self.queues();
        }
    }

    pub(super) fn working(&self) -> usize {
        self.state.lock().working
    }

    pub(super) fn steps(&self) -> u64 {
        let state = self.state.lock();
        state.retired_steps + state.queues.iter().map(|queue| queue.steps()).sum::<u64>()
    }

    /// Makes the number of queues `count`, or leaves it as it was if a thread cannot be started.
    /// Either way the caller must retire the queues that are returned.
    pub(super) fn resize(
        &self,
        count: usize,
        spawn: SpawnThread<'_>,
    ) -> (Vec<Arc<LocalQueue>>, io::Result<()>) {
        let mut state = self.state.lock();
        if state.is_closed {
            return (Vec::new(), Err(io::Error::other("the pool has closed")));
        }
        let mut queues = state.queues.to_vec();
        let before = queues.len();
        let started = (before..count).try_for_each(|_| {
            let queue = Arc::<LocalQueue>::default();
            if state.unowned.len() < state.spare {
                state.unowned.push(queue.clone());
                self.queue_released.notify_one();
            } else {
                state.spawn(queue.clone(), spawn)?;
            }
            queues.push(queue);
            Ok(())
        });
        let surplus = queues.split_off(if started.is_ok() { count } else { before });
        state.unowned.retain(|unowned| queues.iter().any(|queue| Arc::ptr_eq(queue, unowned)));
        state.retired_steps += surplus.iter().map(|queue| queue.steps()).sum::<u64>();
        state.queues = queues.into();
        self.version.fetch_add(1, Relaxed);
        (surplus, started)
    }

    /// Offers the queue of a worker that is about to block. Returns false if that leaves the pool
    /// with no worker at all.
    pub(super) fn release(&self, queue: &Arc<LocalQueue>, spawn: SpawnThread<'_>) -> bool {
        let mut state = self.state.lock();
        if !state.queues.iter().any(|listed| Arc::ptr_eq(listed, queue)) {
            return true;
        }
        state.unowned.push(queue.clone());
        if state.unowned.len() <= state.spare {
            self.queue_released.notify_one();
            return true;
        }
        if state.threads < state.queues.len() + MAX_SPARES {
            state.spawn_spare(spawn);
        }
        state.unowned.len() < state.queues.len()
    }

    /// Starts a thread beyond the limit, if every queue is still unowned.
    pub(super) fn rescue(&self, spawn: SpawnThread<'_>) {
        let mut state = self.state.lock();
        if state.unowned.len() == state.queues.len() {
            state.spawn_spare(spawn);
        }
    }

    /// Takes `queue` back if it is still unowned, and returns whether it was.
    pub(super) fn reclaim(&self, queue: &Arc<LocalQueue>) -> bool {
        let mut state = self.state.lock();
        let position = state.unowned.iter().position(|unowned| Arc::ptr_eq(unowned, queue));
        position.map(|position| state.unowned.swap_remove(position)).is_some()
    }

    /// Makes the calling thread a spare. [`Self::wait_for_queue`] must follow.
    pub(super) fn become_spare(&self) {
        let mut state = self.state.lock();
        state.working -= 1;
        state.spare += 1;
    }

    /// Gives `None` if the thread should exit.
    pub(super) fn wait_for_queue(&self) -> Option<Arc<LocalQueue>> {
        let (mut state, mut has_expired) = (self.state.lock(), false);
        while state.unowned.is_empty() && !state.is_closed && !has_expired {
            (state, has_expired) = self.queue_released.wait_for(state, KEEP_ALIVE);
        }
        let queue = if state.is_closed { None } else { state.unowned.pop() };
        state.spare -= 1;
        state.working += usize::from(queue.is_some());
        queue
    }

    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.queue_released.notify_all();
    }

    /// Records that a thread has run its last hook, and is about to exit.
    pub(super) fn note_exit(&self, number: usize) {
        let mut state = self.state.lock();
        state.threads -= 1;
        if !state.is_closed {
            state.handles.remove(&number);
        }
        self.thread_exited.notify_all();
    }

    /// Waits until every thread has run its last hook, or `limit` has passed. Returns whether they
    /// have.
    pub(super) fn wait_until_empty(&self, limit: Duration) -> bool {
        let (mut state, mut has_expired) = (self.state.lock(), false);
        while state.threads > 0 && !has_expired {
            (state, has_expired) = self.thread_exited.wait_for(state, limit);
        }
        state.threads == 0
    }

    /// Waits for the exiting threads to destroy their thread-locals. The caller may be one such
    /// destructor, so its own thread is passed over.
    pub(super) fn join_threads(&self) {
        let mut handles = Vec::from_iter(self.state.lock().handles.drain());
        handles.sort_by_key(|(number, _)| *number);
        for (_, handle) in handles {
            if handle.thread().id() != thread::current().id() {
                handle.join().expect("a worker contains the panics of its runnables");
            }
        }
    }
}

impl State {
    fn spawn(&mut self, queue: Arc<LocalQueue>, spawn: SpawnThread<'_>) -> io::Result<()> {
        self.handles.insert(self.spawned, spawn(self.spawned, queue)?);
        self.spawned += 1;
        self.threads += 1;
        self.working += 1;
        Ok(())
    }

    /// If no thread can be started, the queue stays unowned and the other workers steal its
    /// runnables.
    fn spawn_spare(&mut self, spawn: SpawnThread<'_>) {
        if let Some(queue) = self.unowned.last().cloned()
            && self.spawn(queue, spawn).is_ok()
        {
            self.unowned.pop();
        }
    }
}
