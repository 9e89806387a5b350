//! Keeps a long line of foreign wakers from overflowing the stack.
//!
//! A combinator such as `FuturesUnordered` gives each child a waker that wakes its own. With one at
//! every level, a wake recurses through them all. So a spy that is nested in another, with foreign
//! wakers between them, hands out clones that make sure of the stack first.

use std::cell::Cell;
use std::mem;
use std::sync::Arc;
use std::task::{Wake, Waker};

use crate::stack;
use crate::sync::per_thread;

per_thread! {
    /// The data address of the waker behind this thread's outermost spy.
    static OUTERMOST: Cell<Option<usize>> = Cell::new(None);
}

/// The time for which a spy stands for a waker.
pub(super) struct Nesting {
    outermost: Option<usize>,
}

impl Nesting {
    #[inline]
    pub(super) fn enter(real: &Waker) -> Self {
        let outermost = OUTERMOST.with(Cell::get);
        OUTERMOST.with(|slot| slot.set(outermost.or(Some(real.data().addr()))));
        Self { outermost }
    }

    #[inline]
    pub(super) fn clone_waker(&self, real: &Waker) -> Waker {
        if self.outermost.is_none_or(|outermost| outermost == real.data().addr()) {
            real.clone()
        } else {
            Arc::new(Relay(real.clone())).into()
        }
    }
}

impl Drop for Nesting {
    #[inline]
    fn drop(&mut self) {
        OUTERMOST.with(|slot| slot.set(self.outermost));
    }
}

struct Relay(Waker);

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        stack::ensure(|| self.0.wake_by_ref());
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        stack::ensure(|| drop(mem::replace(&mut self.0, Waker::noop().clone())));
    }
}
