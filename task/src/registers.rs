//! The thread-local words that every await touches.
//!
//! Each belongs to another module, and nothing else may change it: that module's `unsafe` code
//! trusts it. They stand together so that an await finds them all by one address. In a library,
//! finding a thread-local counts as a call, so the hot paths look that address up once and pass it
//! on.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use corosensei::stack::DefaultStack;

use crate::sync::per_thread;

/// The stack's floor before it has been measured. No address is above it.
pub(crate) const UNMEASURED: usize = usize::MAX;
/// No waker's data is at this address.
pub(crate) const NO_SPY: usize = usize::MAX;

pub(crate) struct Registers {
    /// For [`stack`](crate::stack): the lowest address that leaves a whole red zone.
    pub(crate) stack_floor: Cell<usize>,
    /// For [`stack`](crate::stack): how many segments the thread is on.
    pub(crate) segments_in_use: Cell<usize>,
    /// For [`stack`](crate::stack): spares a loop that straddles the floor from mapping a segment
    /// at each turn. A destructor here would slow every use of the registers.
    pub(crate) spare_segment: ManuallyDrop<Cell<Option<Box<Segment>>>>,
    /// For [`trail`](crate::trail): the innermost task that this thread is polling.
    pub(crate) top_level: Cell<NonNull<Level>>,
    /// For [`trail`](crate::trail): the data address of the waker behind the outermost spy.
    pub(crate) outermost_waker: Cell<usize>,
    /// For [`context`](crate::context): the first link of the list in force.
    pub(crate) context: Cell<*const ()>,
    /// For [`context`](crate::context): the address of that list.
    pub(crate) context_lender: Cell<usize>,
    /// For [`context`](crate::context): how many counts of that link the thread owns.
    pub(crate) context_reserve: Cell<usize>,
    /// For [`site`](crate::runtime::site): the poll of the innermost job.
    pub(crate) site: Cell<*const ()>,
    /// For [`cell`](crate::runtime::cell): null, or the innermost poll of a started task.
    pub(crate) running: Cell<*const ()>,
    /// For [`preempt`](crate::runtime::preempt): the awaits that are left before its next check.
    pub(crate) budget: Cell<u32>,
}

/// Memory that a thread can use as its stack.
pub(crate) struct Segment {
    pub(crate) stack: DefaultStack,
    /// False if it was made while the thread was exiting, when nothing would free a spare.
    pub(crate) may_be_kept: bool,
}

/// Gives the type name of a future.
pub(crate) type NameFn = fn() -> &'static str;

/// One task that is being polled.
pub(crate) struct Level {
    /// How much of the window is used up.
    pub(crate) depth: usize,
    /// Absent in a base.
    pub(crate) outer: Option<NonNull<Level>>,
    pub(crate) name: &'static NameFn,
}

// SAFETY: a level is never changed, and the only ones that threads share have no `outer`.
unsafe impl Sync for Level {}

impl Level {
    /// A level that stands for no task.
    pub(crate) const fn base(depth: usize) -> Self {
        Self { depth, outer: None, name: const { &((|| "") as NameFn) } }
    }
}

pub(crate) static OPEN_BASE: Level = Level::base(0);

per_thread! {
    static REGISTERS: Registers = Registers {
        stack_floor: Cell::new(UNMEASURED),
        segments_in_use: Cell::new(0),
        spare_segment: ManuallyDrop::new(Cell::new(None)),
        top_level: Cell::new(NonNull::from_ref(&OPEN_BASE)),
        outermost_waker: Cell::new(NO_SPY),
        context: Cell::new(ptr::null()),
        context_lender: Cell::new(0),
        context_reserve: Cell::new(0),
        site: Cell::new(ptr::null()),
        running: Cell::new(ptr::null()),
        budget: Cell::new(0),
    };
}

#[inline(always)]
pub(crate) fn with_registers<R>(borrower: impl FnOnce(&Registers) -> R) -> R {
    // Outside `with`, which a large closure would keep from being inlined.
    // SAFETY: the registers have no destructor, so they last as long as the thread that is in this
    // call.
    borrower(unsafe { REGISTERS.with(NonNull::from_ref).as_ref() })
}

/// Runs `work` with `value` in `cell`, and puts the old value back on return and on unwinding
/// alike.
#[inline(always)]
pub(crate) fn with_replaced<T: Copy, R>(cell: &Cell<T>, value: T, work: impl FnOnce() -> R) -> R {
    struct Restore<'a, T: Copy>(&'a Cell<T>, T);

    impl<T: Copy> Drop for Restore<'_, T> {
        #[inline(always)]
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }

    let _restore = Restore(cell, cell.replace(value));
    work()
}
