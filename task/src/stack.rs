//! Moves recursion onto a fresh stack segment before the current stack runs out.

use corosensei::stack::{DefaultStack, Stack};

use crate::registers::{Registers, Segment, UNMEASURED, with_registers};
use crate::sync::{MODELLING, per_thread};

/// The stack that user code can count on beneath any check, less a guard page.
const RED_ZONE: usize = 256 << 10;
const SEGMENT: usize = 2 << 20;
/// Loom and Miri run threads on stacks of their own, and sanitizers cannot follow a change of
/// stack.
const CAN_GROW: bool = !MODELLING && !cfg!(miri) && !cfg!(cotask_sanitize);

per_thread! {
    static FREE_SPARE_AT_EXIT: FreeSpareAtExit = FreeSpareAtExit;
}

struct FreeSpareAtExit;

/// Runs `work` with at least a red zone of stack.
#[inline]
pub(crate) fn ensure<R>(work: impl FnOnce() -> R) -> R {
    if !CAN_GROW || with_registers(has_room) { work() } else { call_erased(work, grow_erased) }
}

/// Has `call` run `work` once, so that `call` need not be generic.
#[inline(always)]
pub(crate) fn call_erased<R>(work: impl FnOnce() -> R, call: impl FnOnce(&mut dyn FnMut())) -> R {
    let (mut work, mut result) = (Some(work), None);
    call(&mut || result = work.take().map(|work| work()));
    result.expect("the work must be called once")
}

#[inline(always)]
pub(crate) fn has_room(registers: &Registers) -> bool {
    !CAN_GROW || position() > registers.stack_floor.get()
}

/// Whether the caller is so deeply nested that it has left its thread's own stack well behind.
pub(crate) fn is_deep() -> bool {
    with_registers(|registers| registers.segments_in_use.get() > 1)
}

/// What [`ensure`] does when [`has_room`] says no.
#[inline(always)]
pub(crate) fn grow<R>(registers: &Registers, work: impl FnOnce() -> R) -> R {
    if !CAN_GROW || (registers.stack_floor.get() == UNMEASURED && measure(registers)) {
        return work();
    }
    let mut visit = Visit::begin(registers);
    corosensei::on_stack(&mut visit.segment.as_mut().expect("held until the drop").stack, work)
}

#[cold]
#[inline(never)]
fn grow_erased(work: &mut dyn FnMut()) {
    with_registers(|registers| grow(registers, work));
}

#[inline(always)]
fn position() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

/// Finds the floor of the stack that the thread is on, once, and returns whether there is room.
#[cold]
fn measure(registers: &Registers) -> bool {
    registers.stack_floor.set(position() - stacker::remaining_stack().unwrap_or(0) + RED_ZONE);
    has_room(registers)
}

#[cold]
fn map_segment() -> Box<Segment> {
    let stack = DefaultStack::new(SEGMENT).expect("no memory left for a stack segment");
    Box::new(Segment { stack, may_be_kept: FREE_SPARE_AT_EXIT.try_with(|_| ()).is_ok() })
}

/// A stay on a segment, undone on return and on unwinding alike.
struct Visit<'a> {
    registers: &'a Registers,
    segment: Option<Box<Segment>>,
    outer_floor: usize,
}

impl<'a> Visit<'a> {
    #[inline(always)]
    fn begin(registers: &'a Registers) -> Self {
        let segment = registers.spare_segment.take().unwrap_or_else(map_segment);
        registers.segments_in_use.update(|count| count + 1);
        let outer_floor = registers.stack_floor.replace(segment.stack.limit().get() + RED_ZONE);
        Self { registers, segment: Some(segment), outer_floor }
    }
}

impl Drop for Visit<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.registers.stack_floor.set(self.outer_floor);
        self.registers.segments_in_use.update(|count| count - 1);
        self.registers.spare_segment.set(self.segment.take().filter(|kept| kept.may_be_kept));
    }
}

impl Drop for FreeSpareAtExit {
    fn drop(&mut self) {
        with_registers(|registers| registers.spare_segment.set(None));
    }
}
