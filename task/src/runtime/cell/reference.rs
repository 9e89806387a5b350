//! Counted references to a cell, and the wakers that are made of them.

use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::raw::{self, RawCell};
use super::runnable::{self, Runnable};
use super::state::{DRAINING, LINKED, REF, Then};

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

/// Holds one `REF`.
pub(crate) struct CellRef(pub(super) RawCell);

/// Holds `LINKED`. Unlike a [`CellRef`], it does not count as something that could wake the task.
pub(crate) struct CellLink(RawCell);

impl CellRef {
    /// `cell` must be allocated: the caller owns it, or finds it on a roster that it has locked.
    #[inline]
    pub(super) fn new(cell: RawCell) -> Self {
        cell.state().add_ref();
        Self(cell)
    }

    pub(crate) fn cancel(&self) {
        self.0.cancel();
    }

    pub(crate) fn announce_wait(&self) {
        self.0.announce_wait();
    }

    pub(crate) fn interrupt(&self) {
        self.0.interrupt();
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.state().load().is_cancelled()
    }

    /// From now on, the task is cancelled as soon as nothing can wake it.
    pub(super) fn drain(&self) {
        self.0.state().set(DRAINING);
    }

    #[inline]
    pub(super) fn wake(&self) {
        if !runnable::note_self_wake(self.0) {
            // SAFETY: the verdict is fresh, and we are an owner.
            unsafe { self.0.submit_if(self.0.state().wake()) };
        }
    }
}

impl Drop for CellRef {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: we hold one `REF`.
        unsafe { self.0.release(REF) };
    }
}

impl CellLink {
    /// # Safety
    ///
    /// The caller holds `LINKED`, and gives it up.
    pub(super) unsafe fn from_raw(cell: RawCell) -> Self {
        Self(cell)
    }

    pub(crate) fn upgrade(&self) -> CellRef {
        CellRef::new(self.0)
    }
}

impl Drop for CellLink {
    fn drop(&mut self) {
        // SAFETY: we hold `LINKED`.
        unsafe { self.0.release(LINKED) };
    }
}

/// Lends the waker of a cell that the caller owns, without counting it.
#[inline]
pub(super) fn with_waker<R>(cell: RawCell, borrower: impl FnOnce(&Waker) -> R) -> R {
    // SAFETY: the vtable is thread-safe, and this waker is neither dropped nor woken by value.
    let waker = ManuallyDrop::new(unsafe { Waker::new(cell.0.as_ptr().cast(), &VTABLE) });
    borrower(&waker)
}

/// Wakes `waiter`. If it is a task that `accepts` and must now run, it is returned, not submitted.
#[inline]
pub(super) fn wake_or_take(
    waiter: Waker,
    accepts: impl FnOnce(RawCell) -> bool,
) -> Option<Runnable> {
    // SAFETY: a waker with our vtable points at a cell, and holds one `REF` on it.
    unsafe {
        if !ptr::eq(waiter.vtable(), &VTABLE) || !accepts(cell_at(waiter.data())) {
            raw::wake(Some(waiter));
            return None;
        }
        let cell = cell_at(ManuallyDrop::new(waiter).data());
        match cell.state().wake_and_release() {
            Then::Submit => return Some(Runnable::from_raw(cell)),
            then => cell.follow(then),
        }
    }
    None
}

/// # Safety
///
/// For this and the functions below, `data` is that of a live waker with our vtable.
#[inline]
unsafe fn cell_at(data: *const ()) -> RawCell {
    // SAFETY: `with_waker` made it from a `NonNull`.
    RawCell(unsafe { NonNull::new_unchecked(data.cast_mut().cast()) })
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: see `cell_at`.
    unsafe { cell_at(data) }.state().add_ref();
    RawWaker::new(data, &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: see `cell_at`. The waker gives up its `REF`.
    CellRef(unsafe { cell_at(data) }).wake();
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: see `cell_at`. The waker keeps its `REF`.
    ManuallyDrop::new(CellRef(unsafe { cell_at(data) })).wake();
}

unsafe fn release(data: *const ()) {
    // SAFETY: see `cell_at`. The waker gives up its `REF`.
    drop(CellRef(unsafe { cell_at(data) }));
}
