//! The executor of a blocked thread. It is made on first use, and closed by the outermost wait.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::Waker;

use cotask_task::__private::sync::per_thread;
use cotask_task::__private::{BlockedThread, LocalQueue};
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

/// Notes that a wait begins, and returns whether it is the outermost. That one must call [`leave`].
#[inline]
pub(crate) fn enter() -> bool {
    STATE.with(|state| !state.is_waiting.replace(true))
}

/// Ends the outermost wait, and cancels what is left in the queue.
#[inline]
pub(crate) fn leave() {
    let queue = STATE.with(|state| {
        state.is_waiting.set(false);
        state.queue.take()
    });
    // Last, since cancelling runs destructors, which may begin another wait.
    if let Some(queue) = queue {
        queue.runnables.close(None);
    }
}

#[inline]
pub(crate) fn exists() -> bool {
    STATE.with(|state| state.queue.borrow().is_some())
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
}

pub(crate) fn roster() -> Arc<Roster> {
    ThisThread::executor().roster().expect("the queue was made with one")
}

/// Runs what is queued now, and returns whether there was anything. If there was not, the next
/// runnable will wake `nudger`.
pub(crate) fn run(nudger: &Waker) -> bool {
    let queue = STATE.with(|state| Some(state.queue.borrow().as_ref()?.runnables.clone()));
    let Some(queue) = queue else { return false };
    // Each time, since a nested wait takes the queue over.
    queue.set_owner(nudger);
    let has_work = queue.has_waiting_work();
    if has_work {
        queue.run_queued();
    }
    has_work
}
