//! Where tasks run.

mod clock;
pub(crate) mod fallback;
mod local_queue;
mod reference;
#[cfg(feature = "tokio")]
pub(crate) mod tokio_runtime;

use std::any::Any;
use std::sync::Arc;

pub use clock::{Alarm, Clock};
pub use local_queue::LocalQueue;
pub use reference::ExecutorRef;

use super::{Roster, Runnable};

/// Something that runs tasks.
///
/// Only [`submit`](Self::submit) is required. To schedule on an executor it must be `Clone`, or be
/// in an `Arc`.
///
/// ```
/// use cotask::{Executor, Runnable, Task, blocking_wait};
///
/// #[derive(Clone)]
/// struct ThreadPerStep;
///
/// impl Executor for ThreadPerStep {
///     fn submit(&self, runnable: Runnable) {
///         std::thread::spawn(|| runnable.run());
///     }
/// }
///
/// assert_eq!(blocking_wait(Task::ready(3).schedule_on(&ThreadPerStep)), 3);
/// ```
pub trait Executor: Any + Send + Sync {
    /// Queues `runnable`, to be [run](Runnable::run) later. This is called from wakers, on any
    /// thread, so it must not run it itself. An executor that has closed drops it, which cancels
    /// its task. A panic here goes to the [failure hook](crate::set_failure_hook).
    fn submit(&self, runnable: Runnable);

    /// The executor that this value is a handle to. If there is one, tasks go straight to it and
    /// use no other method of the handle. If not, each [`ExecutorRef`] made from this value holds a
    /// clone of it and counts as a separate executor.
    fn executor_ref(&self) -> Option<ExecutorRef> {
        None
    }

    /// The clock that this executor's timers follow, if not the system's.
    fn clock(&self) -> Option<Arc<dyn Clock>> {
        None
    }

    /// Where to list this executor's suspended tasks, if it needs to find them when it stops.
    fn roster(&self) -> Option<Arc<Roster>> {
        None
    }

    /// Calls `wait`, which blocks the thread in the middle of one of this executor's runnables. The
    /// executor can use the chance to have another thread take over.
    fn block_in_place(&self, wait: &mut dyn FnMut()) {
        wait();
    }

    /// Whether other runnables are waiting for the calling thread. If so, a task that has run for a
    /// millisecond without suspending yields at an `.await` of another task.
    fn has_waiting_work(&self) -> bool {
        false
    }

    /// Whether the executor can run nothing until the calling thread returns from the runnable that
    /// it is in. If so, blocking on one of its tasks panics instead of hanging.
    fn is_held_by_current_thread(&self) -> bool {
        false
    }
}

/// One generic `impl` cannot cover both, since only a sized type coerces to `dyn Executor`.
macro_rules! forward_through_arc {
    ($($head:tt)+) => {
        $($head)+ {
            #[inline]
            fn submit(&self, runnable: Runnable) {
                (**self).submit(runnable);
            }

            fn executor_ref(&self) -> Option<ExecutorRef> {
                Some(ExecutorRef::from_arc(self.clone()))
            }

            fn clock(&self) -> Option<Arc<dyn Clock>> {
                (**self).clock()
            }

            fn roster(&self) -> Option<Arc<Roster>> {
                (**self).roster()
            }

            fn block_in_place(&self, wait: &mut dyn FnMut()) {
                (**self).block_in_place(wait);
            }

            fn has_waiting_work(&self) -> bool {
                (**self).has_waiting_work()
            }

            fn is_held_by_current_thread(&self) -> bool {
                (**self).is_held_by_current_thread()
            }
        }
    };
}

forward_through_arc!(impl<E: Executor> Executor for Arc<E>);
forward_through_arc!(impl Executor for Arc<dyn Executor>);
