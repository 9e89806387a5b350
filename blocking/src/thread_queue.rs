//! The executor of a blocked thread. It is made on first use, and closed by the outermost wait.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::Waker;

use cotask_task::__private::LocalQueue;
use cotask_task::__private::sync::per_thread;
use cotask_task::{Executor, ExecutorRef, Roster};

// Neither has a destructor, so both work while the thread's other locals are being destroyed.
per_thread! {
    static IS_WAITING: Cell<bool> = Cell::new(false);
    static QUEUE: ManuallyDrop<RefCell<Option<Queue>>> = ManuallyDrop::new(RefCell::new(None));
}

struct Queue {
    jobs: Arc<LocalQueue>,
    executor: ExecutorRef,
}

/// One call of `blocking_wait`.
pub(crate) struct Entry {
    is_outermost: bool,
}

impl Entry {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { is_outermost: !IS_WAITING.with(|is_waiting| is_waiting.replace(true)) }
    }

    /// Whether there is a queue, and this call has to see its tasks out.
    #[inline]
    pub(crate) fn owns_queue(&self) -> bool {
        self.is_outermost && QUEUE.with(|queue| queue.borrow().is_some())
    }
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        if self.is_outermost {
            IS_WAITING.with(|is_waiting| is_waiting.set(false));
        }
        if self.owns_queue() {
            close();
        }
    }
}

#[cold]
fn close() {
    QUEUE.with(|queue| queue.take()).inspect(|queue| queue.jobs.close(None));
}

pub(crate) fn executor() -> ExecutorRef {
    QUEUE.with(|queue| {
        let mut queue = queue.borrow_mut();
        let queue = queue.get_or_insert_with(|| {
            let jobs = Arc::new(LocalQueue::new(Waker::noop().clone(), Some(Arc::default())));
            Queue { executor: ExecutorRef::new(&jobs), jobs }
        });
        queue.executor.clone()
    })
}

pub(crate) fn roster() -> Arc<Roster> {
    executor().roster().expect("the queue was made with one")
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
