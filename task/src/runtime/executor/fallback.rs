//! Where work that must finish goes when nothing else will run it.

use std::sync::Arc;

use super::{Executor, ExecutorRef};
use crate::runtime::Runnable;
use crate::sync::{MODELLING, global, thread};

/// The current tokio runtime, with that feature, or else the fallback thread.
pub(crate) fn executor() -> ExecutorRef {
    #[cfg(feature = "tokio")]
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        return ExecutorRef::stand_in(Arc::new(runtime));
    }
    ExecutorRef::stand_in(Arc::new(FallbackThread))
}

/// Each job is a tokio task. Timers follow the system's clock.
#[cfg(feature = "tokio")]
impl Executor for tokio::runtime::Handle {
    fn submit(&self, job: Runnable) {
        self.spawn(async { job.run() });
    }
}

/// One thread for the process, started by the first job.
pub(crate) struct FallbackThread;

impl Executor for FallbackThread {
    fn submit(&self, job: Runnable) {
        static JOBS: global::LazyLock<global::mpsc::Sender<Runnable>> =
            global::LazyLock::new(|| {
                let (sender, jobs) = global::mpsc::channel();
                global::thread::Builder::new()
                    .name("cotask-fallback".into())
                    .spawn(move || jobs.into_iter().for_each(Runnable::run))
                    .expect("cannot start the fallback thread");
                sender
            });
        if MODELLING {
            // No thread may outlive a model.
            thread::spawn(|| job.run());
        } else {
            JOBS.send(job).expect("the fallback thread never stops");
        }
    }
}
