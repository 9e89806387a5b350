//! The thread-local words that every await touches: the current frame, and the *window*.
//!
//! The window is a short stretch of the native stack that is known to have a red zone beneath it.
//! An await inside it polls its child at once, and any other takes a slow path. So one comparison
//! stands for all that is rare: a deep recursion, a stack that is full or foreign, and an
//! *interrupt*, which is a window of no size.
//!
//! # Ownership
//!
//! 1. The current frame is the base, or a frame whose poll is under way further up the stack, or
//!    one that such a poll has lent to [`with_current`]. So it is alive, and so are all above it.
//!    The same goes for the upper root.
//! 2. That holds only while polls nest, which stackful coroutines can break. Each poll checks as it
//!    ends, before any frame could be freed while the list still names it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::{Frame, NameFn};
use crate::stack;
use crate::sync::global::atomic::AtomicUsize;
use crate::sync::global::atomic::Ordering::Relaxed;
use crate::sync::{Replaced, abort_as_not_nested, per_thread, with_replaced};

/// Large enough that few awaits meet its end, and small enough that a panic has little to unwind.
const WINDOW: usize = 32 << 10;
pub(super) const INTERRUPTED: usize = 0;
/// The bytes of frames that a upper root should have above it.
const ABOVE_UPPER_ROOT: usize = 1 << 10;

/// The words stand together so that an await finds them by one address.
struct Active {
    current: Cell<Frame>,
    upper_root: Cell<UpperRoot>,
    window_top: Cell<usize>,
    /// The only word that other threads write. It orders nothing.
    window_size: AtomicUsize,
    is_interrupt_held: Cell<bool>,
}

/// The root of a driver near the top of the list, by which that end is found without a long walk.
#[derive(Clone, Copy, PartialEq, Eq)]
struct UpperRoot {
    frame: Frame,
    /// Whether it has enough frames above it. If not, the next driver takes its place.
    is_final: bool,
}

impl UpperRoot {
    const NONE: Self = Self { frame: Frame::BASE, is_final: false };
}

per_thread! {
    static ACTIVE: Active = Active {
        current: Cell::new(Frame::BASE),
        upper_root: Cell::new(UpperRoot::NONE),
        window_top: Cell::new(0),
        window_size: AtomicUsize::new(INTERRUPTED),
        is_interrupt_held: Cell::new(false),
    };
}

#[inline(always)]
fn with_active<R>(borrower: impl FnOnce(&Active) -> R) -> R {
    // Outside `with`, which a large closure would keep from being inlined.
    // SAFETY: the words have no destructor, so they last as long as the thread that is in this call.
    borrower(unsafe { ACTIVE.with(NonNull::from_ref).as_ref() })
}

/// The innermost frame that this thread is polling, or [`Frame::BASE`].
#[inline(always)]
pub(crate) fn current() -> Frame {
    with_active(|active| active.current.get())
}

/// The bytes of the current frame and of all above it.
#[inline]
pub(crate) fn held() -> usize {
    // SAFETY: rule 1.
    unsafe { current().held() }
}

/// Runs `work` as if `frame` had called it.
///
/// # Safety
///
/// `frame` and those above it stay alive, and keep their parents, throughout.
#[inline(always)]
pub(crate) unsafe fn with_current<R>(frame: Frame, work: impl FnOnce() -> R) -> R {
    with_active(
        #[inline(always)]
        |active| with_replaced(&active.current, frame, work),
    )
}

/// Runs the poll of a task that no other awaits in place: beneath no frame, and with its red zone.
#[inline(always)]
pub(crate) fn enter_root<R>(poll: impl FnOnce() -> R) -> R {
    stack::ensure(
        #[inline(always)]
        || {
            with_active(
                #[inline(always)]
                |active| {
                    let is_in_window = is_in_window();
                    if !is_in_window && active.current.get() != Frame::BASE {
                        // Else a recursion through nested roots would never meet a window's end.
                        raise_interrupt();
                    }
                    let top =
                        if is_in_window { active.window_top.get() } else { top_of_new_window() };
                    let _top = Replaced::new(&active.window_top, top);
                    let _current = Replaced::new(&active.current, Frame::BASE);
                    let _upper_root = Replaced::new(&active.upper_root, UpperRoot::NONE);
                    poll()
                },
            )
        },
    )
}

/// Runs `poll` with `frame` as the upper root, unless the present one has enough frames above it.
///
/// # Safety
///
/// As for [`with_current`], until nothing is left of `poll` but to free `frame`.
#[inline(always)]
pub(crate) unsafe fn with_upper_root<R>(frame: Frame, poll: impl FnOnce() -> R) -> R {
    with_active(|active| {
        let mut upper_root = active.upper_root.get();
        if !upper_root.is_final {
            // SAFETY: rule 1.
            let is_final = unsafe { active.current.get().held() } >= ABOVE_UPPER_ROOT;
            upper_root = UpperRoot { frame, is_final };
        }
        with_replaced(&active.upper_root, upper_root, poll)
    })
}

/// The upper root, once it is the same for every poll beneath the caller. It is only compared.
#[inline]
pub(crate) fn upper_root() -> Option<Frame> {
    let UpperRoot { frame, is_final } = with_active(|active| active.upper_root.get());
    is_final.then_some(frame)
}

/// Lends the names of the current frame and of those above it.
pub(super) fn names_from_current<R>(read: impl FnOnce(Names<'_>) -> R) -> R {
    with_active(|active| read(Names(active.current.get(), PhantomData)))
}

/// Lends the names of the upper root and of the frames above it.
pub(super) fn names_from_upper_root<R>(read: impl FnOnce(Names<'_>) -> R) -> R {
    with_active(|active| read(Names(active.upper_root.get().frame, PhantomData)))
}

/// The names of a frame and of those above it, which rule 1 keeps alive for `'a`.
pub(super) struct Names<'a>(Frame, PhantomData<&'a ()>);

impl Iterator for Names<'_> {
    type Item = NameFn;

    fn next(&mut self) -> Option<NameFn> {
        let frame = Some(self.0).filter(|frame| *frame != Frame::BASE)?;
        // SAFETY: rule 1, and only the base has no parent.
        unsafe {
            self.0 = frame.parent();
            Some(frame.name())
        }
    }
}

/// The time for which a frame is polled.
#[repr(transparent)]
pub(super) struct Activation(Frame);

impl Activation {
    /// # Safety
    ///
    /// The caller may poll `frame`, which takes `size` bytes, and drops this when it has.
    #[inline(always)]
    pub(super) unsafe fn begin(frame: Frame, size: usize) -> Self {
        let parent = with_active(|active| active.current.replace(frame));
        // SAFETY: rule 1, and passed on from the caller.
        unsafe { frame.attach(parent, size) };
        Self(frame)
    }
}

impl Drop for Activation {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `begin` gave the frame its parent.
        let parent = unsafe { self.0.parent() };
        if with_active(|active| active.current.replace(parent)) != self.0 {
            abort_as_not_nested();
        }
    }
}

#[inline(always)]
pub(crate) fn is_in_window() -> bool {
    with_active(|active| {
        active.window_top.get().wrapping_sub(stack::position()) < active.window_size.load(Relaxed)
    })
}

/// Runs `work` with a window that begins here. The caller is inside [`stack::ensure`].
#[inline(always)]
pub(crate) fn with_window<R>(work: impl FnOnce() -> R) -> R {
    with_active(
        #[inline(always)]
        |active| with_replaced(&active.window_top, top_of_new_window(), work),
    )
}

#[inline(always)]
fn top_of_new_window() -> usize {
    // Inlining can put the callee's locals above this position.
    stack::position() + WINDOW / 8
}

#[inline(always)]
pub(crate) fn is_interrupted() -> bool {
    with_active(|active| active.window_size.load(Relaxed)) == INTERRUPTED
}

/// Sends this thread's awaits down the slow path, until [`clear_interrupt`]. A thread begins so.
#[inline]
pub(crate) fn raise_interrupt() {
    with_active(|active| active.window_size.store(INTERRUPTED, Relaxed));
}

#[inline]
pub(crate) fn clear_interrupt() {
    with_active(|active| {
        if !active.is_interrupt_held.get() {
            active.window_size.store(WINDOW, Relaxed);
        }
    });
}

/// Raises the interrupt, and says whether [`clear_interrupt`] is to leave it so.
pub(crate) fn hold_interrupt(is_held: bool) {
    with_active(|active| active.is_interrupt_held.set(is_held));
    raise_interrupt();
}

/// The word that stands for an interrupt. It lasts until the thread has run its destructors.
pub(super) fn interrupt_word() -> NonNull<AtomicUsize> {
    with_active(|active| NonNull::from_ref(&active.window_size))
}
