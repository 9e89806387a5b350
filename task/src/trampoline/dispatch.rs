//! How a handle polls its frame: on the spot, by linking it, or as a driver.
//!
//! A poll that gives `Ready` has freed the frame.
//!
//! # Safety
//!
//! For each function, the caller is the frame's handle, and the frame's future gives a `T`.

use std::panic::panic_any;
use std::task::{Context, Poll, Waker};

use super::chain::Chain;
use super::driver::drive;
use super::{limit, links, overflow, relay};
use crate::failure::Exception;
use crate::frame::{self, Frame, State};
use crate::runtime::job::wind_down_task;
use crate::runtime::park::park;
use crate::runtime::{current, preempt};
use crate::stack::{self, NoSegment};

/// Any await but a direct one, whose handle is at the address `handle`. After `Pending`,
/// [`suspend_root`] must follow.
#[inline(always)]
pub(super) unsafe fn poll_root<T>(frame: Frame, cx: &mut Context<'_>, handle: usize) -> Poll<T> {
    // SAFETY: passed on from the caller, with the state checked.
    unsafe { if is_plain(frame) { frame.poll(cx) } else { poll_or_wind_down(frame, cx, handle) } }
}

/// A direct await. After `Pending`, [`suspend_direct`] must follow.
#[inline(always)]
pub(super) unsafe fn poll_direct<T>(frame: Frame, cx: &mut Context<'_>) -> Poll<T> {
    // SAFETY: passed on from the caller, with the state checked.
    unsafe { if is_plain(frame) { frame.poll(cx) } else { poll_direct_slowly(frame, cx) } }
}

/// Whether the frame can be polled on the spot.
#[inline(always)]
unsafe fn is_plain(frame: Frame) -> bool {
    // SAFETY: passed on from the caller.
    unsafe { frame.state() }.is_unlinked() && frame::is_in_window()
}

/// Gives a root the frames that were linked in its poll. Returns whether one of them is due, in
/// which case the root must be polled again.
#[inline(always)]
pub(super) unsafe fn suspend_root(root: Frame) -> bool {
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn gather_links(root: Frame) -> bool {
        // SAFETY: passed on from the caller. The links were made in the root's poll.
        unsafe {
            let mut chain = Chain::take(root);
            let is_due = chain.gather();
            chain.store();
            is_due
        }
    }

    // SAFETY: passed on from the caller.
    links::any() && unsafe { gather_links(root) }
}

/// Links the frame of a direct await, unless it is the root of a chain of its own. Its handle is at
/// the address `handle`.
///
/// It calls nothing, which would spoil the processor's prediction of the returns that follow.
#[inline(always)]
pub(super) unsafe fn suspend_direct(frame: Frame, handle: usize) {
    // SAFETY: passed on from the caller, who has the proof of rule 2. An unlinked frame was given
    // its parent in the poll that has just returned.
    unsafe {
        if frame.state().is_unlinked() {
            debug_assert!(frame.parent().contains(handle), "an await was wrongly marked as direct");
            links::push(frame);
        }
    }
}

/// Every level of a deep recursion comes here for its child's output, so that case only jumps on.
#[cold]
#[inline(never)]
unsafe fn poll_direct_slowly<T>(frame: Frame, cx: &mut Context<'_>) -> Poll<T> {
    // SAFETY: passed on from the caller, with the state checked.
    unsafe { if frame.state() == State::Done { frame.take_output() } else { hand_over(frame, cx) } }
}

/// Leaves the frame of a direct await for the driver to poll.
#[inline(never)]
unsafe fn hand_over<T>(frame: Frame, cx: &mut Context<'_>) -> Poll<T> {
    // SAFETY: passed on from the caller.
    unsafe {
        if !frame.state().is_unlinked() {
            return poll_root_slowly(frame, cx);
        }
        frame.set_parent(frame::current());
        if admit(frame, cx.waker()) {
            links::mark_due();
        }
    }
    Poll::Pending
}

/// In a job that is winding down, every root comes here, and may be dropped apart from the rest.
#[cold]
#[inline(never)]
unsafe fn poll_or_wind_down<T>(root: Frame, cx: &mut Context<'_>, handle: usize) -> Poll<T> {
    // SAFETY: passed on from the caller. A frame that has not ended is still the caller's.
    unsafe {
        if !current::is_winding_down() || root.state() == State::Cancelled {
            return poll_root_slowly(root, cx);
        }
        let mut polled = Poll::Pending;
        let poll = &mut || {
            polled = poll_root_slowly(root, cx);
            if polled.is_ready() { Poll::Ready(()) } else { Poll::Pending }
        };
        let drop_task = &mut || {
            clear(root);
            root.set_state(State::Cancelled);
        };
        _ = wind_down_task(handle, frame::current().contains(handle), poll, drop_task);
        polled
    }
}

#[cold]
#[inline(never)]
unsafe fn poll_root_slowly<T>(root: Frame, cx: &mut Context<'_>) -> Poll<T> {
    let mut polled = Poll::Pending;
    // SAFETY: passed on from the caller. The driver polls the root only while it is unlinked.
    unsafe {
        drive_in_new_window(root, cx, &mut |cx| {
            polled = root.poll(cx);
            polled.is_ready()
        });
    }
    polled
}

/// `poll_root` is as for [`drive`].
#[inline(never)]
unsafe fn drive_in_new_window(
    root: Frame,
    cx: &mut Context<'_>,
    poll_root: &mut dyn FnMut(&mut Context<'_>) -> bool,
) {
    // SAFETY: passed on from the caller, with the state checked.
    let poll = || unsafe {
        match root.state() {
            State::Fresh | State::Started if !admit(root, cx.waker()) => {
                return root.set_parent(frame::current());
            }
            State::Fresh | State::Started | State::Root => {}
            State::Failed => take_panic(root).rethrow(),
            State::Cancelled => {
                _ = park::<()>(cx.waker());
                return;
            }
            _ => panic!("a task was polled after it had panicked"),
        }
        let mut chain = Chain::take(root);
        let mut relay = chain.relay.take();
        let (has_ended, overflow) = relay::with_relay(&mut relay, cx, |cx| {
            let drive = || frame::with_window(|| drive(&mut chain, cx, poll_root));
            frame::with_upper_root(root, || overflow::watch(root, drive))
        });
        // Nothing may unwind once the root has been freed, since its handle does not know yet.
        if !has_ended {
            chain.relay = relay;
            chain.store();
            if let Some(message) = overflow {
                panic_any(message);
            }
        }
    };
    if let Err(NoSegment) = stack::try_ensure(poll) {
        // SAFETY: passed on from the caller. The poll has not run.
        unsafe {
            overflow::fail(limit::out_of_memory(root.name()), root.state(), cx.waker());
            root.set_state(State::Started);
            root.set_parent(frame::current());
        }
    }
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
    let (state, name) = unsafe { (frame.state(), frame.name()) };
    let is_fresh = state == State::Fresh;
    if let Some(message) = overflow::deferred().or_else(|| is_fresh.then(|| limit::check(name))?) {
        overflow::fail(message, state, waker);
    } else if !is_fresh {
        preempt::acknowledge();
        return true;
    } else if !preempt::checkpoint(waker) {
        return true;
    }
    // A started frame is never made to yield, so its next poll will get through.
    // SAFETY: passed on from the caller.
    unsafe { frame.set_state(State::Started) };
    false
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
        clear(frame);
        frame.free();
    }
}

/// Drops all that the frame holds.
#[inline(always)]
unsafe fn clear(frame: Frame) {
    /// Not inlined, so that each level of a deep drop takes little stack.
    #[inline(never)]
    unsafe fn drop_link(frame: Frame) {
        // SAFETY: passed on from the caller, and the state says what the link holds.
        stack::ensure(|| unsafe {
            match frame.state() {
                State::Failed => drop(take_panic(frame)),
                _ => _ = Chain::take(frame).clear_until(|_| false),
            }
        });
    }

    // SAFETY: passed on from the caller.
    unsafe {
        if matches!(frame.state(), State::Root | State::Failed) {
            drop_link(frame);
        }
        if frame.state() != State::Empty {
            // A future may hold an unstarted task, which holds another, and so on without limit.
            stack::ensure(move || frame.clear());
        }
    }
}
