//! Moves recursion onto a fresh stack segment before the current stack runs out.
//!
//! The thread remembers the [`Extent`] of one stack: its own, or the segment that it has moved to.
//! Anywhere else, such as on a fiber, it assumes that there is no room.
//!
//! On Linux, segments are mapped here and cached. Elsewhere they come from `stacker`.

#[cfg(not(target_family = "wasm"))]
mod growth;
#[cfg(target_os = "linux")]
mod linux;

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::panic::panic_any;

#[cfg(not(target_family = "wasm"))]
use growth::grow;

use crate::failure::stack_overflow;
use crate::sync::{MODELLING, per_thread};

/// The stack that is left beneath any check: 256 KiB for user code, and some for the tasks that
/// are polled without a further check.
const RED_ZONE: usize = (256 + 40) << 10;
/// Loom and Miri run threads on stacks of their own, and sanitizers cannot follow a change of
/// stack.
const CAN_GROW: bool = !(MODELLING || cfg!(any(miri, cotask_sanitize, target_family = "wasm")));

per_thread! {
    static EXTENT: Cell<Extent> = Cell::new(Extent::UNKNOWN);
}

/// The addresses of one stack.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Extent {
    low: usize,
    high: usize,
    /// The bytes in use on the stacks that the thread came from. It is 0 for the thread's own.
    used_before: usize,
}

/// The system would not give memory for another segment.
pub(crate) struct NoSegment;

impl Extent {
    const UNKNOWN: Self = Self { low: 0, high: 0, used_before: 0 };

    #[inline(always)]
    fn has_room_at(self, position: usize) -> bool {
        (self.low + RED_ZONE..self.high).contains(&position)
    }

    #[inline(always)]
    fn used_at(self, position: usize) -> usize {
        self.used_before + self.high.saturating_sub(position)
    }
}

/// Runs `work` with at least a red zone of stack.
///
/// # Panics
///
/// If that takes a segment, and there is no memory for one.
#[inline(always)]
pub(crate) fn ensure<R>(work: impl FnOnce() -> R) -> R {
    try_ensure(work).unwrap_or_else(|NoSegment| {
        panic_any(stack_overflow("stack overflow: no memory is left for more stack".to_owned()))
    })
}

/// [`ensure`], with its failure as a value.
#[inline(always)]
pub(crate) fn try_ensure<R>(work: impl FnOnce() -> R) -> Result<R, NoSegment> {
    #[cold]
    #[inline(never)]
    fn on_another_stack<R>(work: impl FnOnce() -> R) -> Result<R, NoSegment> {
        let (mut work, mut result) = (Some(work), None);
        grow(&mut || result = work.take().map(|work| work()));
        result.ok_or(NoSegment)
    }

    let has_room = !CAN_GROW || EXTENT.with(Cell::get).has_room_at(position());
    if has_room { Ok(work()) } else { on_another_stack(work) }
}

/// Runs `work`, which does not check for itself, with `bytes` of stack where stacks can grow.
#[cfg(feature = "tracing")]
pub(crate) fn with_room(bytes: usize, work: impl FnOnce()) {
    #[cfg(not(target_family = "wasm"))]
    if CAN_GROW && bytes > RED_ZONE {
        return stacker::maybe_grow(bytes, bytes + RED_ZONE, work);
    }
    ensure(work);
}

#[cfg(target_family = "wasm")]
fn grow(work: &mut dyn FnMut()) {
    work();
}

/// The bytes of stack above a caller that is inside [`ensure`], or 0 where stacks do not grow.
#[inline]
pub(crate) fn in_use() -> usize {
    EXTENT.with(Cell::get).used_at(position())
}

/// An address in the caller's stack frame.
#[inline(always)]
pub(crate) fn position() -> usize {
    let marker = MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

/// Has `call` run `work` once, so that `call` need not be generic.
#[inline(always)]
pub(crate) fn call_erased<R>(work: impl FnOnce() -> R, call: impl FnOnce(&mut dyn FnMut())) -> R {
    let (mut work, mut result) = (Some(work), None);
    call(&mut || result = work.take().map(|work| work()));
    result.expect("the work must be called once")
}
