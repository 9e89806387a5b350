//! The loop that polls a chain of frames one at a time.

use std::mem;
use std::ptr::NonNull;
use std::task::Context;

use super::chain::Chain;
use super::limit;
use crate::failure::catch;
use crate::frame::{self, Frame, State};

/// Why the driver stopped polling linked frames.
#[derive(PartialEq, Eq)]
enum Pause {
    /// The innermost frame waits for a wake.
    Suspended,
    /// The innermost frame is due a poll, but is the root or has another context.
    Due,
}

/// Polls the innermost frame, and so on, until a frame waits for a wake or the root ends, which
/// frees it.
///
/// # Safety
///
/// The caller is the handle of the root, and `poll_root` polls that and returns whether it ended.
#[inline(always)]
pub(super) unsafe fn drive(
    chain: &mut Chain,
    cx: &mut Context<'_>,
    poll_root: &mut dyn FnMut(&mut Context<'_>) -> bool,
) -> bool {
    // SAFETY: passed on from the caller. With nothing linked, the root is the innermost frame.
    unsafe {
        chain.root.set_parent(frame::current());
        loop {
            if chain.is_empty() {
                if poll_root(cx) {
                    return true;
                }
                if !chain.gather() {
                    break;
                }
            }
            if poll_linked(chain, cx) == Pause::Suspended {
                break;
            }
        }
        if frame::is_recording() {
            frame::with_current(chain.innermost, frame::record_here);
        }
    }
    false
}

/// Polls the linked frames that share the innermost one's context.
///
/// A panic goes to the nearest frame whose parent catches it. With no such frame it leaves from
/// here, and the root's future has been dropped.
///
/// # Safety
///
/// The caller is the handle of the root, and a frame is linked.
#[inline(never)]
unsafe fn poll_linked(chain: &mut Chain, cx: &mut Context<'_>) -> Pause {
    let mut catcher = None;
    let paused = catch(|| {
        let unwinding = Unwinding { chain, catcher: &mut catcher };
        // SAFETY: passed on from the caller.
        let pause = unwinding.chain.in_context(
            #[inline(always)]
            |chain, owner| unsafe { poll_in_one_context(chain, owner, cx) },
        );
        mem::forget(unwinding);
        pause
    });
    paused.unwrap_or_else(|panic| {
        let Some(catcher) = catcher else { panic.rethrow() };
        // SAFETY: the frame is empty, and its parent is next to be polled.
        unsafe {
            catcher.set_state(State::Failed);
            catcher.set_link(NonNull::from_mut(Box::leak(Box::new(panic))));
        }
        Pause::Due
    })
}

/// # Safety
///
/// As for [`poll_linked`].
#[inline(always)]
unsafe fn poll_in_one_context(
    chain: &mut Chain,
    context_owner: Option<Frame>,
    cx: &mut Context<'_>,
) -> Pause {
    // A recursion that suspends at each level never reaches the end of a window, where the limit
    // is checked.
    // SAFETY: rule 3.
    if limit::is_passed_by(unsafe { chain.innermost.held() }) {
        frame::raise_interrupt();
    }
    loop {
        let frame = chain.innermost;
        // SAFETY: rule 3: the frame is the chain's, as are those above it. The module's docs show
        // that its borrows are alive.
        unsafe {
            let parent = frame.parent();
            if frame::with_current(parent, || frame.poll_in_place(cx)) {
                chain.innermost = parent;
                if context_owner == Some(frame) {
                    chain.pop_context();
                    return Pause::Due;
                } else if chain.is_empty() {
                    return Pause::Due;
                }
            } else {
                let contexts = chain.context_count();
                if !chain.gather() {
                    return Pause::Suspended;
                } else if chain.context_count() != contexts {
                    return Pause::Due;
                }
            }
        }
    }
}

/// Drops the frames that a panic passes through, all in one unwind. As in plain Rust, their
/// destructors find the thread panicking.
struct Unwinding<'a> {
    chain: &'a mut Chain,
    catcher: &'a mut Option<Frame>,
}

impl Drop for Unwinding<'_> {
    fn drop(&mut self) {
        *self.catcher = self.chain.clear_until(|state| state == State::Catching);
        if self.catcher.is_none() {
            // SAFETY: rule 4, and nothing is linked any more.
            unsafe { self.chain.root.clear() };
        }
    }
}
