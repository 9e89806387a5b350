//! The thread-local words that every await touches.
//!
//! Each belongs to another module. They stand together so that an await finds them all by one address,
//! which saves a fifth of its cost.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use crate::sync::per_thread;

/// The stack's floor before it has been measured. No address is above it.
pub(crate) const UNMEASURED: usize = usize::MAX;

pub(crate) struct Registers {
    /// For [`stack`](crate::stack): the lowest address that leaves a whole red zone.
    pub(crate) stack_floor: Cell<usize>,
    /// For [`trail`](crate::trail): the innermost task that this thread is polling.
    pub(crate) top_level: Cell<NonNull<Level>>,
    /// For [`preempt`](crate::runtime::preempt): the awaits that are left before its next check.
    pub(crate) budget: Cell<u32>,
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
        top_level: Cell::new(NonNull::from_ref(&OPEN_BASE)),
        budget: Cell::new(0),
    };
}

#[inline(always)]
pub(crate) fn with_registers<R>(borrower: impl FnOnce(&Registers) -> R) -> R {
    REGISTERS.with(borrower)
}
