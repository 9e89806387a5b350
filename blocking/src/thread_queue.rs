//! The executor of a blocked thread. It is made on first use, and closed by the outermost wait.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::Waker;

use cotask_task::__internal::sync::per_thread;
use cotask_task::__internal::{BlockedThread, LocalQueue};
use cotask_task::{Executor, ExecutorRef, Roster};

per_thread! {
    /// It has no destructor, so a wait works while the thread's other locals are being destroyed.
    static STATE: ManuallyDrop<State> =
        ManuallyDrop::new(State { is_waiting: Cell::new(false), queue: RefCell::new(None) });
}

struct State {
    /// Whether the thread is inside a `blocking_wait`.
    is_waiting: Cell<bool>,
    queue: RefCell<Option<Queue>>,
}

struct Queue {
    runnables: Arc<LocalQueue>,
    executor: ExecutorRef,
}

/// One call of `blocking_wait`. When the outermost is dropped, what is left in the queue is
/// cancelled.
pub(crate) struct Wait {
    is_outermost: bool,
}

impl Wait {
    #[inline]
    pub(crate) fn begin() -> Self {
        Self { is_outermost: STATE.with(|state| !state.is_waiting.replace(true)) }
    }

    /// Whether the thread has a queue, and this call has to wait for its tasks.
    #[inline]
    pub(crate) fn owns_queue(&self) -> bool {
        self.is_outermost && STATE.with(|state| state.queue.borrow().is_some())
    }
}

impl Drop for Wait {
    #[inline]
    fn drop(&mut self) {
        if self.is_outermost {
            // First, since cancelling runs destructors, which may begin another wait.
            STATE.with(|state| state.is_waiting.set(false));
        }
        if self.owns_queue() {
            close();
        }
    }
}

#[cold]
fn close() {
    if let Some(queue) = STATE.with(|state| state.queue.take()) {
        queue.runnables.close(None);
    }
}

pub(crate) struct ThisThread;

impl BlockedThread for ThisThread {
    fn executor() -> ExecutorRef {
        STATE.with(|state| {
            let mut queue = state.queue.borrow_mut();
            let queue = queue.get_or_insert_with(|| {
                let runnables = Arc::new(LocalQueue::new(Some(Arc::default())));
                Queue { executor: ExecutorRef::new(&runnables), runnables }
            });
            queue.executor.clone()
        })
    }

    fn existing_executor() -> Option<ExecutorRef> {
        STATE.with(|state| Some(state.queue.borrow().as_ref()?.executor.clone()))
    }
}

pub(crate) fn roster() -> Arc<Roster> {
    ThisThread::executor().roster().expect("the queue was made with one")
}

/// Runs what is queued now, and returns whether there was anything. If there was not, the next
/// runnable will wake `queue_waker`.
pub(crate) fn run(queue_waker: &Waker) -> bool {
    let queue = STATE.with(|state| Some(state.queue.borrow().as_ref()?.runnables.clone()));
    let Some(queue) = queue else { return false };
    // Each time, since a nested wait takes the queue over.
    queue.set_owner(queue_waker);
    let has_work = queue.has_waiting_work();
    if has_work {
        queue.run_queued();
    }
    has_work
}
