//! The executor of a blocked thread. It is made on first use, and closed by the outermost wait.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::Waker;

use cotask_task::__private::sync::per_thread;
use cotask_task::__private::{BlockedThread, LocalQueue};
use cotask_task::{Executor, ExecutorRef, Roster};

// Neither has a destructor, so both work while the thread's other locals are being destroyed.
per_thread! {
    static HAS_QUEUE: Cell<bool> = Cell::new(false);
    static QUEUE: ManuallyDrop<RefCell<Option<Queue>>> = ManuallyDrop::new(RefCell::new(None));
}

struct Queue {
    jobs: Arc<LocalQueue>,
    executor: ExecutorRef,
}

#[inline(always)]
pub(crate) fn exists() -> bool {
    HAS_QUEUE.with(Cell::get)
}

/// Takes the queue off the thread, for the caller to close.
pub(crate) fn take() -> Option<Arc<LocalQueue>> {
    HAS_QUEUE.with(|has| has.set(false));
    QUEUE.with(|queue| queue.take()).map(|queue| queue.jobs)
}

pub(crate) struct ThisThread;

impl BlockedThread for ThisThread {
    fn executor() -> ExecutorRef {
        HAS_QUEUE.with(|has| has.set(true));
        QUEUE.with(|queue| {
            let mut queue = queue.borrow_mut();
            let queue = queue.get_or_insert_with(|| {
                let jobs = Arc::new(LocalQueue::new(Some(Arc::default())));
                Queue { executor: ExecutorRef::new(&jobs), jobs }
            });
            queue.executor.clone()
        })
    }
}

pub(crate) fn roster() -> Arc<Roster> {
    ThisThread::executor().roster().expect("the queue was made with one")
}

/// Runs the jobs that are queued now, and returns whether there were any. If there were none, the
/// next will wake `nudger`.
pub(crate) fn run(nudger: &Waker) -> bool {
    let Some(jobs) = QUEUE.with(|queue| queue.borrow().as_ref().map(|queue| queue.jobs.clone()))
    else {
        return false;
    };
    // Each time, since a nested wait takes the queue over.
    jobs.set_owner(nudger);
    let has_jobs = jobs.has_waiting_work();
    if has_jobs {
        jobs.run_queued();
    }
    has_jobs
}
