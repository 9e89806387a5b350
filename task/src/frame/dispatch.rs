//! How a handle polls its frame: inline, by an offer to a driver, or as a driver.

use std::task::{Context, Waker};

use super::desk::Terms;
use super::driver::Driver;
use super::raw::{Frame, Out, State};
use crate::runtime::preempt;
use crate::stack;
use crate::trail::{self, Position, Spy, Usage, WINDOW};

/// Stands for the address of a handle whose frame must not be offered. No frame contains it.
pub(super) const NOT_OFFERED: usize = 0;

/// Polls a frame, and returns whether it ended. `handle` is the address of the pinned handle, or
/// [`NOT_OFFERED`]. Only the two commonest cases are here, since every await inlines it.
///
/// # Safety
///
/// The caller is the frame's handle, and `out` has room for its output.
#[inline(always)]
pub(super) unsafe fn poll_frame(
    frame: Frame,
    outer: Position<'_>,
    cx: &mut Context<'_>,
    out: Out,
    handle: usize,
) -> bool {
    let (state, depth, registers) = (frame.state(), outer.depth(), outer.registers());
    let is_fresh = matches!(state, State::Fresh);
    // SAFETY: passed on from the caller, with the state checked for each call.
    unsafe {
        if depth < WINDOW {
            if matches!(state, State::Fresh | State::Started)
                && stack::has_room(registers)
                && preempt::spend(registers, is_fresh.into())
            {
                frame.set_state(State::Started);
                return frame.poll_inline(outer, depth + 1, cx, out);
            }
        } else if matches!(state, State::Done) {
            frame.take_output(out);
            return true;
        }
        poll_out_of_line(frame, outer, cx, out, handle)
    }
}

/// Takes one of the usual ways for a frame to start other than inline, if it can. It only jumps on,
/// and so saves no registers.
///
/// # Safety
///
/// As for [`poll_frame`].
#[inline(never)]
unsafe fn poll_out_of_line(
    frame: Frame,
    outer: Position<'_>,
    cx: &mut Context<'_>,
    out: Out,
    handle: usize,
) -> bool {
    let depth = outer.depth();
    // SAFETY: passed on from the caller, with the state checked for each call.
    unsafe {
        if matches!(frame.state(), State::Fresh) {
            if let Some(desk) = Driver::desk_at(outer) {
                if desk.is_open_to(handle, cx.waker(), outer.registers())
                    && desk.admits_plainly(outer.registers())
                {
                    if desk.expects_leaf.get() {
                        return desk.begin(frame, outer.registers(), cx.waker(), out);
                    }
                    desk.receive(frame, Terms::Plain);
                    return false;
                }
            } else if depth == WINDOW {
                return start_driving(frame, outer, cx, out);
            } else {
                return start_on_segment(frame, outer, cx, out);
            }
        }
        poll_slowly(frame, outer, cx, out, handle)
    }
}

/// # Safety
///
/// As for [`poll_frame`], and the frame is `Fresh`.
#[inline(never)]
unsafe fn start_driving(frame: Frame, outer: Position<'_>, cx: &mut Context<'_>, out: Out) -> bool {
    if !(stack::has_room(outer.registers()) && preempt::spend(outer.registers(), 1)) {
        // SAFETY: passed on from the caller.
        return unsafe { poll_slowly(frame, outer, cx, out, NOT_OFFERED) };
    }
    frame.set_state(State::Started);
    // SAFETY: passed on from the caller.
    let ended = unsafe { Driver::start(frame, outer, cx.waker(), out) };
    note_suspension(ended, cx.waker(), Usage::Busy)
}

/// # Safety
///
/// As for [`poll_frame`], and the frame is `Fresh` and within the window.
#[inline(never)]
unsafe fn start_on_segment(
    frame: Frame,
    outer: Position<'_>,
    cx: &mut Context<'_>,
    out: Out,
) -> bool {
    if !preempt::spend(outer.registers(), 1) {
        // SAFETY: passed on from the caller.
        return unsafe { poll_slowly(frame, outer, cx, out, NOT_OFFERED) };
    }
    frame.set_state(State::Started);
    // The closure is copied between the stacks, which is quick only if it is one word.
    let call = &mut (frame, cx, out);
    // SAFETY: passed on from the caller.
    let poll = || unsafe {
        let (frame, cx, out) = { call };
        frame.poll(cx, Some(*out))
    };
    outer.nest(
        outer.depth() + 1,
        frame.name(),
        #[inline(always)]
        || stack::grow(outer.registers(), poll),
    )
}

/// Tells a spy behind `waker` about a frame that has not `ended`, and gives that back.
#[inline(always)]
fn note_suspension(ended: bool, waker: &Waker, usage: Usage) -> bool {
    if !ended && let Some(spy) = Spy::behind(waker) {
        spy.note(usage);
    }
    ended
}

/// # Safety
///
/// As for [`poll_frame`].
#[cold]
#[inline(never)]
unsafe fn poll_slowly(
    frame: Frame,
    outer: Position<'_>,
    cx: &mut Context<'_>,
    out: Out,
    handle: usize,
) -> bool {
    let desk = Driver::desk_at(outer);
    if let Some(desk) = desk {
        desk.allow_renewal(frame);
    }
    if matches!(frame.state(), State::Fresh) {
        if preempt::checkpoint(cx.waker()) {
            return false;
        }
        if let Some(desk) = desk
            && desk.is_open_to(handle, cx.waker(), outer.registers())
        {
            desk.receive_with_context(frame);
            return false;
        }
    }
    let has_chain = match frame.state() {
        // SAFETY: passed on from the caller.
        State::Done | State::Failed(_) | State::Empty => return unsafe { frame.deliver(out) },
        State::Driving(_) => true,
        State::Fresh | State::Started | State::Offered(_) => {
            frame.withdraw();
            frame.set_state(State::Started);
            false
        }
        State::Linked(_) => unreachable!("rule 4: a linked frame's handle is out of reach"),
    };
    // Beneath a driver that will not have this frame, a new window opens.
    let depth = if desk.is_some() { 0 } else { outer.depth() };
    let drives = has_chain || depth == WINDOW || (depth == 0 && trail::is_recording());
    let ended = stack::ensure(|| {
        // SAFETY: the frame holds its future, whose borrows last as long as the caller.
        unsafe {
            if drives {
                Driver::drive(frame, outer, cx.waker()) && frame.deliver(out)
            } else {
                frame.poll_inline(outer, depth + 1, cx, out)
            }
        }
    });
    note_suspension(ended, cx.waker(), if drives { Usage::Busy } else { Usage::Awaited })
}
