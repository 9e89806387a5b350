//! Moves recursion onto a fresh stack segment before the current stack runs out.

use std::cell::Cell;

use corosensei::stack::{DefaultStack, Stack};

use crate::registers::{UNMEASURED, with_registers};
use crate::sync::{MODELLING, per_thread};

/// The stack that user code can count on, beneath any check.
const RED_ZONE: usize = 256 << 10;
const SEGMENT: usize = 2 << 20;
/// Loom and Miri run threads on stacks of their own, and sanitizers cannot follow a change of stack.
const CAN_GROW: bool = !MODELLING && !cfg!(miri) && !cfg!(cotask_sanitize);

per_thread! {
    static SEGMENTS_IN_USE: Cell<usize> = Cell::new(0);
    /// Spares a loop that straddles the edge from mapping a segment at each turn.
    static SPARE: Cell<Option<Box<DefaultStack>>> = Cell::new(None);
}

/// Runs `work` with at least a red zone of stack.
#[inline]
pub(crate) fn ensure<R>(work: impl FnOnce() -> R) -> R {
    if has_room() {
        return work();
    }
    // Erased, so that there is one copy of the cold path.
    let (mut work, mut result) = (Some(work), None);
    grow(&mut || result = work.take().map(|work| work()));
    result.expect("`grow` runs its work")
}

#[inline(always)]
pub(crate) fn has_room() -> bool {
    !CAN_GROW || position() > floor()
}

/// Whether the caller is so deeply nested that it has left its thread's own stack well behind.
pub(crate) fn is_deep() -> bool {
    SEGMENTS_IN_USE.with(Cell::get) > 1
}

#[inline(always)]
fn floor() -> usize {
    with_registers(|registers| registers.stack_floor.get())
}

fn replace_floor(floor: usize) -> usize {
    with_registers(|registers| registers.stack_floor.replace(floor))
}

#[inline(always)]
fn position() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

#[cold]
#[inline(never)]
fn grow(work: &mut dyn FnMut()) {
    if floor() == UNMEASURED {
        let bottom = position() - stacker::remaining_stack().unwrap_or(0);
        replace_floor(bottom + RED_ZONE);
        if has_room() {
            return work();
        }
    }
    let mut visit = Visit::begin();
    corosensei::on_stack(visit.segment.as_deref_mut().expect("held until the drop"), work);
}

/// A stay on a segment, undone on return and on unwinding alike.
struct Visit {
    segment: Option<Box<DefaultStack>>,
    outer_floor: usize,
}

impl Visit {
    fn begin() -> Self {
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        let segment = spare.unwrap_or_else(|| {
            Box::new(DefaultStack::new(SEGMENT).expect("no memory left for a stack segment"))
        });
        SEGMENTS_IN_USE.with(|count| count.set(count.get() + 1));
        Self {
            outer_floor: replace_floor(segment.limit().get() + RED_ZONE),
            segment: Some(segment),
        }
    }
}

impl Drop for Visit {
    #[inline(always)]
    fn drop(&mut self) {
        replace_floor(self.outer_floor);
        SEGMENTS_IN_USE.with(|count| count.set(count.get() - 1));
        // A thread that is exiting keeps no spare.
        let _ = SPARE.try_with(|spare| spare.set(self.segment.take()));
    }
}
