//! Frames, which hold the futures of tasks, and what a thread knows of those that it is polling.
//!
//! A [`Frame`] is a pooled block with a header and a future. While it is polled it is the thread's
//! [`current`] frame, and points at the one that was. So the frames above any poll form a list,
//! which gives [backtraces](AsyncBacktrace), and the memory that a recursion holds.
//!
//! Who may poll a frame, and who frees it, is decided by the [`trampoline`](crate::trampoline).

mod active;
mod backtrace;
mod interrupt;
mod raw;
mod recording;

pub(crate) use active::{
    clear_interrupt, current, enter_root, held, hold_interrupt, is_in_window, is_interrupted,
    raise_interrupt, upper_root, with_current, with_upper_root, with_window,
};
pub use backtrace::AsyncBacktrace;
pub(crate) use backtrace::function_name;
pub(crate) use interrupt::Interrupter;
pub(crate) use raw::{Frame, NameFn, State};
pub(crate) use recording::{is_recording, record, record_here};
