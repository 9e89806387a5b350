//! The frames that are linked beneath a root, and the contexts that they run in.

use std::cell::Cell;
use std::{iter, mem};

use super::raw::{Frame, State};
use crate::context::{self, TaskContext};
use crate::memory;
use crate::trail::NameFn;

/// A root's chain. A driver holds it during a poll, and the root's state between polls.
pub(super) struct Chain {
    innermost: Cell<Frame>,
    length: Cell<usize>,
    contexts: Cell<Option<Box<Contexts>>>,
}

/// Most chains have one context throughout, and none of these.
#[derive(Default)]
struct Contexts {
    /// The frames at which the context changes, outermost first.
    changes: Vec<(Frame, TaskContext)>,
    /// That of the last frame to be offered with a context of its own.
    offered: TaskContext,
}

impl Chain {
    #[inline(always)]
    pub(super) fn new(root: Frame) -> Self {
        Self { innermost: Cell::new(root), length: Cell::new(0), contexts: Cell::new(None) }
    }

    /// Takes the chain out of `root`, or starts an empty one.
    ///
    /// # Safety
    ///
    /// The caller may use `root`.
    #[inline(always)]
    pub(super) unsafe fn take(root: Frame) -> Self {
        let State::Driving(stored) = root.state() else { return Self::new(root) };
        root.set_state(State::Started);
        // SAFETY: `store` placed the chain there, and the state no longer points to it.
        unsafe {
            let chain = stored.read();
            memory::release(stored);
            chain
        }
    }

    /// Moves the chain's contents to its suspended `root`.
    #[inline]
    pub(super) fn store(&self, root: Frame) {
        if self.length() > 0 {
            let mut contexts = self.contexts.take();
            // This is left from an offer that was withdrawn, and must not wait for the chain's end.
            drop(contexts.as_mut().map(|contexts| mem::take(&mut contexts.offered)));
            let contexts = Cell::new(contexts);
            let (innermost, length) = (self.innermost.clone(), self.length.clone());
            root.set_state(State::Driving(memory::place(|| Self { innermost, length, contexts })));
        }
    }

    /// Drops each frame's future, innermost first and in its context. The frame itself is freed by
    /// its handle, when its parent's future is dropped.
    ///
    /// # Safety
    ///
    /// The caller is the handle of the root.
    pub(super) unsafe fn dismantle(self) {
        // SAFETY: rule 5: the chain is the caller's, and each frame is by then the end of it.
        let clear_up_to = |last: Option<Frame>| unsafe {
            let mut frame = self.innermost();
            while let Some(parent) = frame.parent() {
                frame.clear();
                self.ascend_to(parent);
                if last == Some(frame) {
                    break;
                }
                frame = parent;
            }
        };
        while let Some((owner, context)) = self.context_change() {
            context::enter(&context, || clear_up_to(Some(owner)));
            drop(context);
            self.pop_context();
        }
        clear_up_to(None);
    }

    #[inline(always)]
    pub(super) fn innermost(&self) -> Frame {
        self.innermost.get()
    }

    #[inline(always)]
    pub(super) fn length(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub(super) fn link(&self, parent: Frame, child: Frame) {
        child.set_state(State::Linked(parent));
        self.innermost.set(child);
        self.length.set(self.length() + 1);
    }

    #[inline(always)]
    pub(super) fn ascend_to(&self, parent: Frame) {
        self.innermost.set(parent);
        self.length.set(self.length() - 1);
    }

    /// The innermost frame at which the context changes, and that context.
    #[inline(always)]
    pub(super) fn context_change(&self) -> Option<(Frame, TaskContext)> {
        let contexts = self.contexts.take()?;
        let change = contexts.changes.last().cloned();
        self.contexts.set(Some(contexts));
        change
    }

    pub(super) fn push_context(&self, frame: Frame, context: TaskContext) {
        self.edit_contexts(|contexts| contexts.changes.push((frame, context)));
    }

    pub(super) fn pop_context(&self) {
        drop(self.edit_contexts(|contexts| contexts.changes.pop()));
    }

    pub(super) fn take_offered_context(&self) -> TaskContext {
        self.replace_offered_context(TaskContext::new())
    }

    pub(super) fn replace_offered_context(&self, context: TaskContext) -> TaskContext {
        self.edit_contexts(|contexts| mem::replace(&mut contexts.offered, context))
    }

    fn edit_contexts<R>(&self, edit: impl FnOnce(&mut Contexts) -> R) -> R {
        let mut contexts = self.contexts.take().unwrap_or_default();
        let result = edit(&mut contexts);
        self.contexts.set(Some(contexts));
        result
    }

    /// See [`crate::trail::Frames::visit`].
    pub(super) fn visit(&self, limit: usize, visit: &mut dyn FnMut(NameFn)) -> usize {
        let visited = self.length().min(limit);
        let frames = iter::successors(Some(self.innermost()), |frame| frame.parent());
        frames.take(visited).for_each(|frame| visit(*frame.name()));
        self.length() - visited
    }
}
