//! Fails a recursion that has passed its limit, without unwinding gigabytes of native stack.
//!
//! Unwinding costs a hundred times what a call does. So beneath [`UNWOUND`] bytes of stack an
//! overflow is *deferred*: every task answers `Pending`, until a driver that is high enough drops
//! all beneath it and raises the panic there. Whatever would wait for that `Pending` in place, such
//! as a foreign `block_on`, polls again and gets the panic at once.
#![deny(unsafe_code)]

use std::cell::Cell;
use std::mem;
use std::panic::panic_any;
use std::task::Waker;

use crate::frame::{self, Frame, State};
use crate::stack;
use crate::sync::per_thread;

/// About a second's worth.
const UNWOUND: usize = 32 << 20;

per_thread! {
    static DEFERRED: Cell<Option<Deferred>> = Cell::new(None);
}

#[derive(Clone, Copy)]
struct Deferred {
    message: &'static str,
    /// The root of the highest driver that may raise it, which also tells this recursion from a
    /// task that is run inside it.
    upper_root: Frame,
}

/// Fails a task that is in `state`. This panics with `message`, or else defers that and wakes
/// `waker`, and the caller must then answer `Pending`.
#[cold]
pub(super) fn fail(message: &'static str, state: State, waker: &Waker) {
    let is_deep = deferred().is_some() || stack::in_use() > UNWOUND;
    // A waker with no data is that of `now_or_never`, which would take `Pending` for an answer.
    let may_defer = is_deep && state == State::Fresh && !waker.data().is_null();
    let Some(upper_root) = frame::upper_root().filter(|_| may_defer) else {
        take_deferred();
        panic_any(message)
    };
    DEFERRED.with(|deferred| deferred.set(Some(Deferred { message, upper_root })));
    frame::hold_interrupt(true);
    waker.wake_by_ref();
}

/// Runs the driver of `root`, and adds any deferred overflow that is for it to raise.
#[inline(always)]
pub(super) fn watch<R>(root: Frame, drive: impl FnOnce() -> R) -> (R, Option<&'static str>) {
    /// Another panic takes the place of the overflow.
    struct ForgetOnUnwind;

    impl Drop for ForgetOnUnwind {
        fn drop(&mut self) {
            take_deferred();
        }
    }

    let guard = ForgetOnUnwind;
    let result = drive();
    mem::forget(guard);
    let is_high_enough = || stack::in_use() <= UNWOUND || frame::upper_root() == Some(root);
    (result, if deferred().is_some() && is_high_enough() { take_deferred() } else { None })
}

/// The message of the overflow that this recursion has deferred, if it has.
#[inline]
pub(super) fn deferred() -> Option<&'static str> {
    let deferred = DEFERRED.with(Cell::get)?;
    (frame::upper_root() == Some(deferred.upper_root)).then_some(deferred.message)
}

#[cold]
fn take_deferred() -> Option<&'static str> {
    let message = deferred()?;
    DEFERRED.with(Cell::take);
    frame::hold_interrupt(false);
    Some(message)
}
