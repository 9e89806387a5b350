//! Blocking on one of tokio's threads.

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::block_in_place;

use crate::entry::Entry;

/// Refuses at once to block the only thread of a runtime, whose timers and I/O would stop.
#[inline]
#[track_caller]
pub(crate) fn check_can_block() {
    if Handle::try_current()
        .is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::CurrentThread)
    {
        // Only tokio knows whether this thread drives the runtime or has merely entered it.
        assert!(
            std::panic::catch_unwind(|| block_in_place(|| ())).is_ok(),
            "`blocking_wait` would block the only thread of a current-thread tokio runtime: \
             use `.await` here, or a multi-thread runtime"
        );
    }
}

/// Runs `wait` with the runtime's work moved to another thread, and its cooperative budget lifted.
pub(crate) fn block<R>(entry: &mut Entry, wait: impl FnOnce(&mut Entry) -> R) -> R {
    // This also covers a thread that is exiting, where `block_in_place` would panic.
    if Handle::try_current().is_err() {
        return wait(entry);
    }
    // The first poll may have run out of budget, and tokio holds that wake until its task yields.
    entry.waiter().waker().wake_by_ref();
    block_in_place(|| wait(entry))
}
