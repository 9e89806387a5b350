//! Finds out where a task suspends, by polling it once more.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::{AsyncBacktrace, raise_interrupt};
use crate::sync::per_thread;

per_thread! {
    /// The trace being recorded: empty until a task suspends. [`record`] always takes it back.
    static RECORDING: ManuallyDrop<RefCell<Option<AsyncBacktrace>>> =
        ManuallyDrop::new(RefCell::new(None));
}

/// Runs a poll that does not unwind, and finds the innermost task that suspends in it.
pub(crate) fn record<R>(poll: impl FnOnce() -> R) -> (R, AsyncBacktrace) {
    let outer = RECORDING.with(|trace| trace.replace(Some(AsyncBacktrace::default())));
    // Only the slow path records.
    raise_interrupt();
    let result = poll();
    (result, RECORDING.with(|trace| trace.replace(outer)).unwrap_or_default())
}

#[inline]
pub(crate) fn is_recording() -> bool {
    RECORDING.with(|trace| trace.borrow().is_some())
}

/// Tells a [`record`] under way that the current task is suspending.
pub(crate) fn record_here() {
    RECORDING.with(|trace| {
        if let Some(trace) = &mut *trace.borrow_mut()
            && trace.is_empty()
        {
            *trace = AsyncBacktrace::here();
        }
    });
}
