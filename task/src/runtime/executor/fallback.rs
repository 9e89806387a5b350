//! Where work that must finish goes when nothing else will run it.

use std::cell::Cell;
use std::sync::Arc;

use super::{Executor, ExecutorRef};
use crate::runtime::Runnable;
use crate::runtime::exit::Due;
use crate::sync::per_thread;

per_thread! {
    static IS_FALLBACK: Cell<bool> = Cell::new(false);
}

/// Whether the caller is on the fallback thread. A task that has an executor gets there only when
/// that executor has refused it.
#[inline]
pub fn is_fallback_thread() -> bool {
    IS_FALLBACK.with(Cell::get)
}

/// The current tokio runtime, with that feature, or else the fallback thread.
pub(crate) fn executor() -> ExecutorRef {
    #[cfg(feature = "tokio")]
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        return ExecutorRef::stand_in(Arc::new(runtime));
    }
    fallback_thread()
}

/// The fallback thread as an executor. Its timers follow the system's clock.
pub fn fallback_thread() -> ExecutorRef {
    ExecutorRef::stand_in(Arc::new(FallbackThread))
}

/// One thread for the process, started by the first job.
pub(crate) struct FallbackThread;

impl Executor for FallbackThread {
    /// With no thread to be had, the caller runs the job, after any that it is running already.
    #[cfg(target_family = "wasm")]
    fn submit(&self, job: Runnable) {
        use std::cell::RefCell;
        use std::collections::VecDeque;
        use std::iter;

        per_thread! {
            static JOBS: RefCell<VecDeque<Runnable>> = RefCell::new(VecDeque::new());
        }
        _ = JOBS.try_with(|jobs| {
            jobs.borrow_mut().push_back(job);
            if !is_fallback_thread() {
                let next = || jobs.borrow_mut().pop_front();
                iter::from_fn(next).for_each(|job| run_here((job, Due::on_fallback_thread())));
                IS_FALLBACK.with(|is_fallback| is_fallback.set(false));
            }
        });
    }

    #[cfg(not(target_family = "wasm"))]
    fn submit(&self, job: Runnable) {
        use crate::sync::{MODELLING, global, thread};

        static JOBS: global::LazyLock<global::mpsc::Sender<(Runnable, Due)>> =
            global::LazyLock::new(|| {
                let (sender, jobs) = global::mpsc::channel();
                global::thread::Builder::new()
                    .name("cotask-fallback".into())
                    .spawn(move || jobs.into_iter().for_each(run_here))
                    .expect("cannot start the fallback thread");
                sender
            });
        let due = Due::on_fallback_thread();
        if MODELLING {
            // No thread may outlive a model.
            thread::spawn(|| run_here((job, due)));
        } else {
            JOBS.send((job, due)).expect("the fallback thread never stops");
        }
    }
}

fn run_here((job, _due): (Runnable, Due)) {
    IS_FALLBACK.with(|is_fallback| is_fallback.set(true));
    job.run();
}
