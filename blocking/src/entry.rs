//! One call of `blocking_wait`, and the waiter that a thread keeps between calls.

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};

use cotask_task::__private::sync::{MODELLING, per_thread};

use crate::thread_queue;
use crate::waiter::Waiter;

// The first two have no destructor, which makes them cheap, and usable from other destructors.
per_thread! {
    /// The state of the outermost wait, while there is no such wait.
    static IDLE: ManuallyDrop<Cell<Option<Box<State>>>> = ManuallyDrop::new(Cell::new(None));
    /// Whether that state exists. If it does and is not idle, a wait is under way.
    static HAS_OUTERMOST: Cell<bool> = Cell::new(false);
    /// A second state, for the other roles.
    static SPARE: Cell<Option<Box<State>>> = Cell::new(None);
    static DROP_AT_EXIT: DropAtExit = DropAtExit;
}

/// Its state is absent only during the drop.
pub(crate) struct Entry(Option<Box<State>>);

struct State {
    waiter: Waiter,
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
        Self(Some(IDLE.with(|idle| idle.take()).unwrap_or_else(State::other)))
    }

    #[inline(always)]
    pub(crate) fn waiter(&mut self) -> &mut Waiter {
        &mut self.state().waiter
    }

    /// Whether the thread has a queue, and this call has to see its tasks out.
    #[inline(always)]
    pub(crate) fn owns_queue(&mut self) -> bool {
        thread_queue::exists() && self.state().role != Role::Nested
    }

    /// Ends the call if there is nothing to tidy, which is what a drop would do more slowly.
    #[inline(always)]
    pub(crate) fn leave_if_tidy(mut self) -> Result<(), Self> {
        let State { waiter, role } = self.state();
        if *role != Role::Outermost || thread_queue::exists() || waiter.is_waker_shared() {
            return Err(self);
        }
        // `IDLE` has been empty since this call began, and nothing is left in `self`.
        mem::forget(IDLE.with(|idle| idle.replace(self.0.take())));
        mem::forget(self);
        Ok(())
    }

    #[inline(always)]
    fn state(&mut self) -> &mut State {
        self.0.as_mut().expect("held until the drop")
    }
}

impl State {
    /// For a call that finds no idle state.
    #[cold]
    fn other() -> Box<Self> {
        let role = if HAS_OUTERMOST.with(|has| has.replace(true)) {
            Role::Nested
        } else if !MODELLING && DROP_AT_EXIT.try_with(|_| ()).is_ok() {
            Role::Outermost
        } else {
            Role::Passing
        };
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        let mut state = spare.unwrap_or_else(|| Box::new(Self { waiter: Waiter::new(), role }));
        state.role = role;
        state
    }

    fn put_away(mut self: Box<Self>) {
        let role = self.role;
        self.waiter.disown_shared_waker();
        if role == Role::Outermost {
            IDLE.with(|idle| idle.set(Some(self)));
        } else {
            // A thread that is exiting keeps no spare.
            let _ = SPARE.try_with(|spare| spare.set(Some(self)));
        }
        if role == Role::Passing {
            HAS_OUTERMOST.with(|has| has.set(false));
        }
        // Last, since cancelling what is left runs destructors, which may block in turn.
        if role != Role::Nested
            && let Some(queue) = thread_queue::take()
        {
            queue.close(None);
        }
    }
}

impl Drop for Entry {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(state) = self.0.take() {
            state.put_away();
        }
    }
}

impl Drop for DropAtExit {
    fn drop(&mut self) {
        HAS_OUTERMOST.with(|has| has.set(false));
        drop(IDLE.with(|idle| idle.take()));
    }
}
