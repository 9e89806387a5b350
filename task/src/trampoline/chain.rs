//! The frames that are linked beneath a root, and the contexts that they run in.

use super::links::{self, ContextChanges};
use super::relay::Relay;
use crate::frame::{Frame, State};
use crate::{context, memory};

/// A driver holds it during a poll, and its root between polls.
pub(super) struct Chain {
    pub(super) root: Frame,
    /// The root, if nothing is linked.
    pub(super) innermost: Frame,
    /// Outermost first.
    contexts: ContextChanges,
    pub(super) relay: Option<Relay>,
}

impl Chain {
    /// Takes the chain out of `root`, or starts an empty one.
    ///
    /// # Safety
    ///
    /// The caller is the handle of `root`.
    #[inline(always)]
    pub(super) unsafe fn take(root: Frame) -> Self {
        // SAFETY: `store` placed the chain there, and the state no longer says so.
        unsafe {
            if root.state() != State::Root {
                return Self { root, innermost: root, contexts: Vec::new(), relay: None };
            }
            root.set_state(State::Started);
            let stored = root.link::<Self>();
            let chain = stored.read();
            memory::release(stored);
            chain
        }
    }

    /// Leaves the chain with its root, which has suspended.
    #[inline(always)]
    pub(super) fn store(self) {
        let root = self.root;
        // SAFETY: rule 4: whoever holds the chain may use the root.
        unsafe {
            if self.is_empty() && self.relay.is_none() {
                return root.set_state(State::Started);
            }
            root.set_state(State::Root);
            root.set_link(memory::place(|| self));
        }
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.innermost == self.root
    }

    /// Adds the links that the poll of the innermost frame has just made, and returns whether the
    /// new innermost frame is due a poll.
    #[inline(always)]
    pub(super) fn gather(&mut self) -> bool {
        let Some(links) = links::take() else { return false };
        self.innermost = links.innermost;
        if let Some(changes) = links.contexts {
            self.contexts.extend(changes.into_iter().rev());
        }
        links.is_due
    }

    #[inline(always)]
    pub(super) fn context_count(&self) -> usize {
        self.contexts.len()
    }

    /// Runs `work` in the context of the innermost frame. It is told the frame that brought that
    /// context, if it is not the root's, and must not go on once that has left the chain.
    #[inline(always)]
    pub(super) fn in_context<R>(&mut self, work: impl FnOnce(&mut Self, Option<Frame>) -> R) -> R {
        match self.contexts.last().cloned() {
            None => work(self, None),
            Some((owner, context)) => context::enter(&context, || work(self, Some(owner))),
        }
    }

    /// Forgets the innermost context, whose frame has left the chain.
    pub(super) fn pop_context(&mut self) {
        self.contexts.pop();
    }

    /// Drops the futures of linked frames, innermost first and each in its context, up to and
    /// including the first that `is_last`, which is returned. The frames themselves are freed by
    /// their handles, as their parents' futures are dropped.
    pub(super) fn clear_until(&mut self, is_last: impl Fn(State) -> bool) -> Option<Frame> {
        let mut last = None;
        while last.is_none() && !self.is_empty() {
            self.in_context(|chain, owner| {
                while last.is_none() && !chain.is_empty() {
                    let frame = chain.innermost;
                    // SAFETY: rule 3: the frame is the chain's, and nothing is linked beneath it.
                    unsafe {
                        chain.innermost = frame.parent();
                        last = is_last(frame.state()).then_some(frame);
                        frame.clear();
                    }
                    if owner == Some(frame) {
                        return chain.pop_context();
                    }
                }
            });
        }
        last
    }
}
