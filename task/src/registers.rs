//! The thread-local words that every await touches.
//!
//! Each belongs to another module, and nothing else may change it: that module's `unsafe` code
//! trusts it. They stand together so that an await finds them all by one address. In a library,
//! finding a thread-local counts as a call, so the hot paths look that address up once and pass it
//! on.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::{self, NonNull};

use crate::sync::per_thread;

pub(crate) struct Registers {
    /// For [`site`](crate::runtime::site): the poll of the innermost job.
    pub(crate) site: Cell<*const ()>,
    /// For [`cell`](crate::runtime::cell): null, or the innermost poll of a started task.
    pub(crate) running: Cell<*const ()>,
}

per_thread! {
    static REGISTERS: Registers = Registers {
        site: Cell::new(ptr::null()),
        running: Cell::new(ptr::null()),
    };
}

#[inline(always)]
pub(crate) fn with_registers<R>(borrower: impl FnOnce(&Registers) -> R) -> R {
    // Outside `with`, which a large closure would keep from being inlined.
    // SAFETY: the registers have no destructor, so they last as long as the thread that is in this
    // call.
    borrower(unsafe { REGISTERS.with(NonNull::from_ref).as_ref() })
}
