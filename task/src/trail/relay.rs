//! Keeps a long line of foreign wakers from overflowing the stack.
//!
//! A combinator such as `FuturesUnordered` gives each child a waker that wakes its own. With one at
//! every level, a wake recurses through them all. So a spy that is nested in another, with foreign
//! wakers between them, hands out clones that make sure of the stack first.

use std::mem;
use std::sync::Arc;
use std::task::{Wake, Waker};

use crate::stack;

/// A clone of `real` that makes sure of the stack before it wakes or drops it.
pub(super) fn relayed(real: &Waker) -> Waker {
    Arc::new(Relay(real.clone())).into()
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
