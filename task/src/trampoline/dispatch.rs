//! How a handle polls its frame: on the spot, by linking it, or as a driver.
//!
//! Each function returns whether the frame ended, which frees it.
//!
//! # Safety
//!
//! For each function, the caller is the frame's handle, and `out` has room for its output.
#![expect(clippy::missing_safety_doc, reason = "the module states it once")]

use std::task::{Context, Poll, Waker};

use super::chain::Chain;
use super::driver::drive;
use super::{limit, links, relay};
use crate::failure::Exception;
use crate::frame::{self, Frame, Out, State};
use crate::runtime::job::wind_down_task;
use crate::runtime::park::park;
use crate::runtime::{current, preempt};
use crate::stack::{self, NoSegment};

/// Any await but a direct one, whose handle is at the address `handle`. Every such await inlines
/// it, so it has only the common case.
#[inline(always)]
pub(super) unsafe fn poll_root(
    frame: Frame,
    cx: &mut Context<'_>,
    out: Out,
    handle: usize,
) -> bool {
    // SAFETY: passed on from the caller, with the state checked.
    unsafe {
        if !may_poll_on_the_spot(frame) {
            return poll_root_out_of_line(frame, cx, out, handle);
        }
        if frame.poll(cx, Some(out)) {
            return true;
        }
        frame.set_state(State::Started);
        links::any() && gather_links(frame, cx, out)
    }
}

/// A direct await, whose handle is at the address `handle`.
#[inline(always)]
pub(super) unsafe fn poll_direct(
    frame: Frame,
    cx: &mut Context<'_>,
    out: Out,
    handle: usize,
) -> bool {
    // SAFETY: passed on from the caller, with the state checked.
    unsafe {
        if may_poll_on_the_spot(frame) {
            frame.poll(cx, Some(out)) || link_suspended(frame, cx, out, handle)
        } else {
            poll_direct_slowly(frame, cx, out, handle)
        }
    }
}

#[inline(always)]
unsafe fn may_poll_on_the_spot(frame: Frame) -> bool {
    // SAFETY: passed on from the caller.
    matches!(unsafe { frame.state() }, State::Fresh | State::Started) && frame::is_in_window()
}

/// The frame of a direct await has answered `Pending`.
#[inline(never)]
unsafe fn link_suspended(frame: Frame, cx: &mut Context<'_>, out: Out, handle: usize) -> bool {
    // SAFETY: passed on from the caller, and rule 2 is checked.
    unsafe {
        if !frame.parent().contains(handle) {
            frame.set_state(State::Started);
            return links::any() && gather_links(frame, cx, out);
        }
        links::push(frame, false);
    }
    false
}

/// Every level of a deep recursion comes here for its child's output, so that case saves no
/// registers.
#[inline(never)]
unsafe fn poll_direct_slowly(frame: Frame, cx: &mut Context<'_>, out: Out, handle: usize) -> bool {
    // SAFETY: passed on from the caller, with the state checked.
    unsafe {
        if frame.state() != State::Done {
            return link_unpolled(frame, cx, out, handle);
        }
        frame.take_output(out);
    }
    true
}

/// Hands the frame of a direct await to the driver.
#[inline(never)]
unsafe fn link_unpolled(frame: Frame, cx: &mut Context<'_>, out: Out, handle: usize) -> bool {
    let parent = frame::current();
    // SAFETY: passed on from the caller, and rule 2 is checked.
    unsafe {
        if !(matches!(frame.state(), State::Fresh | State::Started) && parent.contains(handle)) {
            return poll_root_slowly(frame, cx, out);
        }
        if admit(frame, cx.waker()) {
            frame.set_parent(parent);
            links::push(frame, true);
        }
    }
    false
}

/// A root has answered `Pending`, and frames were linked beneath it.
#[cold]
#[inline(never)]
unsafe fn gather_links(root: Frame, cx: &mut Context<'_>, out: Out) -> bool {
    // SAFETY: passed on from the caller. The links were made in the root's poll.
    unsafe {
        let mut chain = Chain::take(root);
        let is_due = links::take().is_some_and(|links| chain.extend(links));
        chain.store();
        is_due && poll_root_slowly(root, cx, out)
    }
}

/// In a job that is winding down, every root comes here, and may be dropped apart from the rest.
#[cold]
#[inline(never)]
unsafe fn poll_root_out_of_line(
    root: Frame,
    cx: &mut Context<'_>,
    out: Out,
    handle: usize,
) -> bool {
    // SAFETY: passed on from the caller. A frame that has not ended is still the caller's.
    unsafe {
        if !current::is_winding_down() || root.state() == State::Cancelled {
            return poll_root_slowly(root, cx, out);
        }
        let poll =
            &mut || if poll_root_slowly(root, cx, out) { Poll::Ready(()) } else { Poll::Pending };
        let drop_task = &mut || {
            clear(root);
            root.set_state(State::Cancelled);
        };
        wind_down_task(handle, frame::current().contains(handle), poll, drop_task).is_ready()
    }
}

/// Drives the frame, in a window of its own.
#[cold]
#[inline(never)]
unsafe fn poll_root_slowly(root: Frame, cx: &mut Context<'_>, out: Out) -> bool {
    // SAFETY: passed on from the caller, with the state checked.
    let poll = || unsafe {
        match root.state() {
            State::Fresh | State::Started if !admit(root, cx.waker()) => return false,
            State::Fresh | State::Started | State::Root => {}
            State::Failed => take_panic(root).rethrow(),
            State::Cancelled => return park::<()>(cx.waker()).is_ready(),
            _ => panic!("a task was polled after it had panicked"),
        }
        let mut chain = Chain::take(root);
        let mut relay = chain.relay.take();
        let has_ended = relay::with_relay(&mut relay, cx, |cx| {
            frame::with_landmark(root, || frame::with_window(|| drive(&mut chain, cx, out)))
        });
        if !has_ended {
            chain.relay = relay;
            chain.store();
        }
        has_ended
    };
    // SAFETY: passed on from the caller. The poll has not run.
    stack::try_ensure(poll).unwrap_or_else(|NoSegment| limit::out_of_memory(unsafe { root.name() }))
}

/// Does what is checked only on the slow path, and returns whether the frame may be polled. If
/// not, `waker` has been woken.
///
/// # Panics
///
/// If starting the frame would take its recursion past the stack limit.
#[inline]
unsafe fn admit(frame: Frame, waker: &Waker) -> bool {
    // SAFETY: passed on from the caller.
    unsafe {
        if frame.state() != State::Fresh {
            preempt::acknowledge();
            return true;
        }
        limit::check(frame.name());
        if preempt::checkpoint(waker) {
            // So it is made to yield only once.
            frame.set_state(State::Started);
            return false;
        }
    }
    true
}

/// The frame is `Failed`.
unsafe fn take_panic(frame: Frame) -> Exception {
    // SAFETY: the driver leaked this box, and the state no longer says so.
    unsafe {
        frame.set_state(State::Empty);
        *Box::from_raw(frame.link().as_ptr())
    }
}

/// Drops all that the frame holds, and frees it. The handle never uses it again.
pub(super) unsafe fn destroy(frame: Frame) {
    // SAFETY: passed on from the caller. Once the chain is gone, only the handle knows the frame.
    unsafe {
        if frame.state() != State::Empty {
            clear(frame);
        }
        frame.free();
    }
}

/// Drops all that the frame holds.
unsafe fn clear(frame: Frame) {
    // A future may hold an unstarted task, which holds another, and so on without limit.
    // SAFETY: passed on from the caller.
    stack::ensure(|| unsafe {
        if frame.state() == State::Failed {
            drop(take_panic(frame));
        }
        Chain::take(frame).clear_until(|_| false);
        frame.clear();
    });
}
