//! One call of `blocking_wait`.

use std::cell::Cell;

use cotask_task::__private::sync::per_thread;

use crate::thread_queue;
use crate::waiter::Waiter;

per_thread! {
    /// The waiter of an earlier call, so that the next need not allocate.
    static SPARE: Cell<Option<Box<Waiter>>> = Cell::new(None);
}

pub(crate) struct Entry {
    /// Absent only during the drop.
    waiter: Option<Box<Waiter>>,
    is_outermost: bool,
}

impl Entry {
    #[inline]
    pub(crate) fn new() -> Self {
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        Self {
            waiter: Some(spare.unwrap_or_else(Waiter::new)),
            is_outermost: thread_queue::enter(),
        }
    }

    #[inline]
    pub(crate) fn waiter(&mut self) -> &mut Waiter {
        self.waiter.as_mut().expect("held until the drop")
    }

    /// Whether the thread has a queue, and this call has to wait for its tasks.
    #[inline]
    pub(crate) fn owns_queue(&self) -> bool {
        self.is_outermost && thread_queue::exists()
    }
}

impl Drop for Entry {
    #[inline]
    fn drop(&mut self) {
        self.waiter().disown_shared_waker();
        // A thread that is exiting keeps no spare.
        _ = SPARE.try_with(|spare| spare.set(self.waiter.take()));
        if self.is_outermost {
            thread_queue::leave();
        }
    }
}
