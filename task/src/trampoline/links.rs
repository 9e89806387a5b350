//! The links that direct awaits make while `Pending` travels up to their root (rule 5).

use std::cell::Cell;
use std::mem::ManuallyDrop;

use crate::context::TaskContext;
use crate::frame::{Frame, State};
use crate::sync::per_thread;

per_thread! {
    static PENDING: Pending = Pending {
        innermost: Cell::new(None),
        outermost: Cell::new(None),
        is_due: Cell::new(false),
        contexts: ManuallyDrop::new(Cell::new(None)),
    };
}

/// [`Links`], in a form that each level adds to with a store or two. With no `innermost` frame it
/// holds nothing, and so it needs no destructor.
struct Pending {
    innermost: Cell<Option<Frame>>,
    outermost: Cell<Option<Frame>>,
    is_due: Cell<bool>,
    contexts: ManuallyDrop<Cell<Option<Box<ContextChanges>>>>,
}

/// A line of linked frames, each beneath the next.
pub(super) struct Links {
    pub(super) innermost: Frame,
    outermost: Frame,
    /// Whether the innermost frame has yet to be polled. Otherwise it waits for a wake.
    pub(super) is_due: bool,
    /// Innermost first.
    pub(super) contexts: Option<Box<ContextChanges>>,
}

/// The linked frames that have another context than their parents, and those contexts.
pub(super) type ContextChanges = Vec<(Frame, TaskContext)>;

#[inline(always)]
pub(super) fn any() -> bool {
    PENDING.with(|pending| pending.innermost.get().is_some())
}

#[inline(always)]
pub(super) fn take() -> Option<Links> {
    PENDING.with(|pending| {
        Some(Links {
            innermost: pending.innermost.take()?,
            outermost: pending.outermost.get()?,
            is_due: pending.is_due.take(),
            contexts: pending.contexts.take(),
        })
    })
}

/// Links `frame`, whose parent is set and is about to answer `Pending`.
///
/// # Safety
///
/// Rule 2 holds. If there are links already, they were made in the poll of `frame`.
#[inline(always)]
pub(super) unsafe fn push(frame: Frame) {
    // SAFETY: the caller is the frame's handle.
    unsafe { frame.set_state(State::Linked) };
    PENDING.with(|pending| {
        if pending.innermost.get().is_none() {
            pending.innermost.set(Some(frame));
        }
        pending.outermost.set(Some(frame));
    });
}

/// Notes that the one frame that is about to be linked has yet to be polled.
#[inline]
pub(super) fn mark_due() {
    PENDING.with(|pending| pending.is_due.set(true));
}

/// Notes that a panic stops at the frame that has just been linked, if one has.
#[inline]
pub(super) fn mark_catching() {
    if let Some(frame) =
        PENDING.with(|pending| pending.innermost.get().and(pending.outermost.get()))
    {
        // SAFETY: the caller's await holds that frame's handle.
        unsafe { frame.set_state(State::Catching) };
    }
}

impl Links {
    /// Puts the links back, with `context` for the outermost frame unless that has one.
    pub(super) fn restore_in(self, context: TaskContext) {
        let mut changes = self.contexts.unwrap_or_default();
        if changes.last().is_none_or(|(frame, _)| *frame != self.outermost) {
            changes.push((self.outermost, context));
        }
        PENDING.with(|pending| {
            pending.innermost.set(Some(self.innermost));
            pending.outermost.set(Some(self.outermost));
            pending.is_due.set(self.is_due);
            pending.contexts.set(Some(changes));
        });
    }
}
