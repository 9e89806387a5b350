//! Gives a thread-local a value for the length of a call.

use std::cell::Cell;
use std::io::{self, Write};
use std::process;

/// Runs `work` with `value` in `cell`, and puts the old value back on return and on unwinding
/// alike. Calls for one cell must end in the reverse of the order in which they began.
#[inline(always)]
pub(crate) fn with_replaced<T: Copy + PartialEq, R>(
    cell: &Cell<T>,
    value: T,
    work: impl FnOnce() -> R,
) -> R {
    let _replaced = Replaced::new(cell, value);
    work()
}

/// [`with_replaced`] for the rest of a block. It must not be forgotten.
pub(crate) struct Replaced<'a, T: Copy + PartialEq> {
    cell: &'a Cell<T>,
    inner: T,
    outer: T,
}

impl<'a, T: Copy + PartialEq> Replaced<'a, T> {
    #[inline(always)]
    pub(crate) fn new(cell: &'a Cell<T>, value: T) -> Self {
        Self { cell, inner: value, outer: cell.replace(value) }
    }
}

impl<T: Copy + PartialEq> Drop for Replaced<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.cell.replace(self.outer) != self.inner {
            abort_as_not_nested();
        }
    }
}

/// Thread-locals point into the stacks of the polls that are under way, so if those end out of
/// order, no code can safely go on. Even unwinding would follow those pointers.
#[cold]
pub(crate) extern "C" fn abort_as_not_nested() -> ! {
    _ = writeln!(
        io::stderr(),
        "cotask: polls on one thread ended out of order. A stackful coroutine that suspends \
         inside a task or `blocking_wait` must finish before those that began earlier go on."
    );
    process::abort()
}
