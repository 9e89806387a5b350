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
    struct Restore<'a, T: Copy + PartialEq> {
        cell: &'a Cell<T>,
        inner: T,
        outer: T,
    }

    impl<T: Copy + PartialEq> Drop for Restore<'_, T> {
        #[inline(always)]
        fn drop(&mut self) {
            if self.cell.replace(self.outer) != self.inner {
                abort_as_not_nested();
            }
        }
    }

    let _restore = Restore { cell, inner: value, outer: cell.replace(value) };
    work()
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
