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

/// One thread for the process, started by the first runnable.
pub(crate) struct FallbackThread;

impl Executor for FallbackThread {
    /// There are no threads here, so the caller runs the runnable, after any that it is running.
    #[cfg(target_family = "wasm")]
    fn submit(&self, runnable: Runnable) {
        use std::cell::RefCell;
        use std::collections::VecDeque;
        use std::iter;

        per_thread! {
            static RUNNABLES: RefCell<VecDeque<Runnable>> = RefCell::new(VecDeque::new());
        }
        _ = RUNNABLES.try_with(|runnables| {
            runnables.borrow_mut().push_back(runnable);
            if !is_fallback_thread() {
                let next = || runnables.borrow_mut().pop_front();
                iter::from_fn(next)
                    .for_each(|runnable| run_here((runnable, Due::on_fallback_thread())));
                IS_FALLBACK.with(|is_fallback| is_fallback.set(false));
            }
        });
    }

    #[cfg(not(target_family = "wasm"))]
    fn submit(&self, runnable: Runnable) {
        use crate::sync::{MODELLING, global, thread};

        static RUNNABLES: global::LazyLock<global::mpsc::Sender<(Runnable, Due)>> =
            global::LazyLock::new(|| {
                let (sender, runnables) = global::mpsc::channel();
                global::thread::Builder::new()
                    .name("cotask-fallback".into())
                    .spawn(move || runnables.into_iter().for_each(run_here))
                    .expect("cannot start the fallback thread");
                sender
            });
        let due = Due::on_fallback_thread();
        if MODELLING {
            // No thread may outlive a model.
            thread::spawn(|| run_here((runnable, due)));
        } else {
            RUNNABLES.send((runnable, due)).expect("the fallback thread never stops");
        }
    }
}

fn run_here((runnable, _due): (Runnable, Due)) {
    IS_FALLBACK.with(|is_fallback| is_fallback.set(true));
    runnable.run();
}
