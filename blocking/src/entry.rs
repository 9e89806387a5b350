//! One call of `blocking_wait`, and the waiter that a thread keeps between calls.

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};

use cotask_task::__private::sync::{MODELLING, per_thread};

use crate::thread_queue;
use crate::waiter::Waiter;

// The first two have no destructor, which makes them cheap, and usable from other destructors.
per_thread! {
    /// The waiter of the outermost wait, while there is no such wait.
    static IDLE: ManuallyDrop<Cell<Option<Box<Waiter>>>> = ManuallyDrop::new(Cell::new(None));
    /// Whether that waiter exists. If it does and is not idle, a wait is under way.
    static EXISTS: Cell<bool> = Cell::new(false);
    /// A second waiter, for the other roles.
    static SPARE: Cell<Option<Box<Waiter>>> = Cell::new(None);
    static DROP_AT_EXIT: DropAtExit = DropAtExit;
}

pub(crate) struct Entry {
    /// Absent only during the drop.
    waiter: Option<Box<Waiter>>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Outermost,
    /// The outermost, where nothing could empty `IDLE` later: on a thread that is exiting, or in a
    /// model, which destroys all of a thread's locals at once.
    Passing,
    Nested,
}

struct DropAtExit;

impl Entry {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        match IDLE.with(|idle| idle.take()) {
            Some(waiter) => Self { waiter: Some(waiter), role: Role::Outermost },
            None => Self::with_other_waiter(),
        }
    }

    #[cold]
    fn with_other_waiter() -> Self {
        let role = if EXISTS.with(|exists| exists.replace(true)) {
            Role::Nested
        } else if !MODELLING && DROP_AT_EXIT.try_with(|_| ()).is_ok() {
            Role::Outermost
        } else {
            Role::Passing
        };
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        Self { waiter: Some(spare.unwrap_or_else(Waiter::new)), role }
    }

    #[inline(always)]
    pub(crate) fn waiter(&mut self) -> &mut Waiter {
        self.waiter.as_mut().expect("held until the drop")
    }

    /// Whether the thread has a queue, and this call has to see its tasks out.
    #[inline(always)]
    pub(crate) fn owns_queue(&self) -> bool {
        thread_queue::exists() && self.role != Role::Nested
    }

    /// Ends the call if there is nothing to tidy, which is what a drop would do more slowly.
    #[inline(always)]
    pub(crate) fn leave_if_tidy(mut self) -> Result<(), Self> {
        if self.role != Role::Outermost || thread_queue::exists() || self.waiter().is_waker_shared()
        {
            return Err(self);
        }
        // `IDLE` has been empty since this call began, and nothing is left in `self`.
        mem::forget(IDLE.with(|idle| idle.replace(self.waiter.take())));
        mem::forget(self);
        Ok(())
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.waiter().disown_shared_waker();
        if self.role == Role::Outermost {
            IDLE.with(|idle| idle.set(self.waiter.take()));
        } else {
            // A thread that is exiting keeps no spare.
            let _ = SPARE.try_with(|spare| spare.set(self.waiter.take()));
        }
        if self.role == Role::Passing {
            EXISTS.with(|exists| exists.set(false));
        }
        if self.role != Role::Nested {
            // Last, since cancelling what is left runs destructors, which may block in turn.
            thread_queue::take().inspect(|queue| queue.close(None));
        }
    }
}

impl Drop for DropAtExit {
    fn drop(&mut self) {
        EXISTS.with(|exists| exists.set(false));
        drop(IDLE.with(|idle| idle.take()));
    }
}
