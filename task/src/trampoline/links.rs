//! The links that direct awaits make while `Pending` travels up to their root (rule 5).

use std::cell::Cell;

use crate::context::TaskContext;
use crate::frame::{Frame, State};
use crate::sync::per_thread;

per_thread! {
    static LINKS: Cell<Option<Links>> = Cell::new(None);
}

/// A line of linked frames, each beneath the next.
#[derive(Clone, Copy)]
pub(super) struct Links {
    pub(super) innermost: Frame,
    outermost: Frame,
    /// Whether the innermost frame has yet to be polled. Otherwise it waits for a wake.
    pub(super) is_due: bool,
    /// An owned box. A thread-local with a destructor would be slower to reach.
    contexts: Option<*mut Vec<ContextChange>>,
}

/// A linked frame that has another context than its parent, and that context.
pub(super) type ContextChange = (Frame, TaskContext);

#[inline(always)]
pub(super) fn any() -> bool {
    LINKS.with(Cell::get).is_some()
}

/// The caller must put them back, or call [`Links::into_contexts`].
#[inline(always)]
pub(super) fn take() -> Option<Links> {
    LINKS.with(Cell::take)
}

/// Links `frame`, whose parent is set and is about to answer `Pending`.
///
/// # Safety
///
/// Rule 2 holds. If there are links already, they were made in the poll of `frame`.
#[inline(always)]
pub(super) unsafe fn push(frame: Frame, is_due: bool) {
    // SAFETY: the caller is the frame's handle.
    unsafe { frame.set_state(State::Linked) };
    let first = Links { innermost: frame, outermost: frame, is_due, contexts: None };
    LINKS.with(|links| links.set(Some(Links { outermost: frame, ..links.get().unwrap_or(first) })));
}

/// Notes that a panic stops at the frame that has just been linked, if one has.
#[inline]
pub(super) fn mark_catching() {
    if let Some(links) = LINKS.with(Cell::get) {
        // SAFETY: the caller's await holds that frame's handle.
        unsafe { links.outermost.set_state(State::Catching) };
    }
}

impl Links {
    /// Puts the links back, with `context` for the outermost frame unless that has one.
    pub(super) fn restore_in(mut self, context: TaskContext) {
        let changes = *self.contexts.get_or_insert_with(|| Box::into_raw(Box::default()));
        // SAFETY: the box is ours.
        let changes = unsafe { &mut *changes };
        if changes.last().is_none_or(|(frame, _)| *frame != self.outermost) {
            changes.push((self.outermost, context));
        }
        LINKS.with(|links| links.set(Some(self)));
    }

    /// The changes of context, innermost first.
    ///
    /// # Safety
    ///
    /// No copy of `self` is used again.
    #[inline]
    pub(super) unsafe fn into_contexts(self) -> Option<Vec<ContextChange>> {
        // SAFETY: the box is ours.
        self.contexts.map(|changes| *unsafe { Box::from_raw(changes) })
    }
}
