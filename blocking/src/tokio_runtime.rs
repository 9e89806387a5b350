//! Blocking on one of tokio's threads.

use cotask_task::__internal::tokio_worker_flavor;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::task::block_in_place;

use crate::waiter::Waiter;

/// Refuses to block a thread whose tasks no other can take over. It does so before the first poll,
/// or the refusal would depend on whether the future happened to be ready.
#[inline]
#[track_caller]
pub(crate) fn check_can_block() {
    if Handle::try_current().is_err() {
        return;
    }
    match tokio_worker_flavor() {
        Some(RuntimeFlavor::CurrentThread) => panic!(
            "`blocking_wait` would block the only thread of a current-thread tokio runtime: \
             use `.await` here, or a multi-thread runtime"
        ),
        Some(_) => {}
        // Only tokio knows whether this is a `LocalSet`, and its panic is the refusal.
        None => block_in_place(|| ()),
    }
}

/// Runs `wait` with the runtime's work moved to another thread, and its cooperative budget lifted.
pub(crate) fn block<R>(waiter: &mut Waiter, wait: impl FnOnce(&mut Waiter) -> R) -> R {
    // This also covers a thread that is exiting, where `block_in_place` would panic.
    if Handle::try_current().is_err() {
        return wait(waiter);
    }
    // If the first poll ran out of budget, tokio may hold that wake until its task yields.
    waiter.waker().wake_by_ref();
    block_in_place(|| wait(waiter))
}
