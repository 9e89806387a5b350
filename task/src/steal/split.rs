//! The owner's loop over its items, and a thief's over a loan.
//!
//! The numbered rules are those of the [parent module](super).
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Instant;
use std::{mem, slice};

use super::deque::{Deque, Lineage, RIPE, Record, RecordRef};
use super::wait::wait_for_loans;
use crate::context::{self, TaskContext};
use crate::failure::catch;
use crate::frame::{self, Frame};
use crate::sync::{MODELLING, abort_as_not_nested, per_thread, with_replaced};

per_thread! {
    /// Null, or the deque of the [`with_deque`] that is under way on this stack.
    static DEQUE: Cell<*const Deque> = Cell::new(ptr::null());
}

/// What a thief does with the items that it has borrowed, given the number of the first.
pub(crate) trait OnLoan<T>: Fn(Pin<&mut [T]>, usize) + Sync {}

impl<T, L: Fn(Pin<&mut [T]>, usize) + Sync> OnLoan<T> for L {}

/// A record, with all that a thief needs.
#[repr(C)]
struct Split<'a, T, L> {
    head: Head<'a>,
    /// Where the item numbered 0 would be.
    items: *mut T,
    on_loan: L,
}

/// The part of a [`Split`] that does not depend on its items. Every record begins one.
#[repr(C)]
struct Head<'a> {
    record: Record,
    frame: Frame,
    context: &'a TaskContext,
}

/// The items that one thread gets to before any thief.
pub(crate) struct Claims<'a, T> {
    deque: &'a Deque,
    record: &'a Record,
    items: *mut T,
    first: usize,
    unclaimed: Range<usize>,
    lent: PhantomData<Pin<&'a mut T>>,
}

/// Part of another thread's fork, which waits until this has been [run](super::Thief::run).
#[must_use]
pub struct Loan {
    lender: Arc<Deque>,
    record: RecordRef,
    items: Range<usize>,
    lineage: Lineage,
}

/// Runs `work` with `deque`, which the calling thread has made, as the place for its records.
pub(super) fn with_deque<R>(deque: &Deque, work: impl FnOnce() -> R) -> R {
    DEQUE.with(|own| with_replaced(own, deque, work))
}

/// Whether the calling thread has a deque.
#[inline(always)]
pub(crate) fn is_enrolled() -> bool {
    !DEQUE.with(Cell::get).is_null()
}

/// Lends the calling thread's deque, if it has one.
pub(super) fn with_own_deque(borrower: impl FnOnce(&Deque)) {
    // SAFETY: the pointer is null or valid, as `DEQUE` says.
    if let Some(deque) = unsafe { DEQUE.with(Cell::get).as_ref() } {
        borrower(deque);
    }
}

/// Has `visit` go through `items`, numbered from `first`, while thieves may borrow those that it has
/// not reached. Returns the numbers of the items that nobody has taken.
///
/// A thief runs `on_loan` beneath the caller's frame and in its context, but in no job.
///
/// # Panics
///
/// If the thread is not [enrolled](is_enrolled), or `visit` or `on_loan` panics.
#[inline(always)]
pub(crate) fn split<T: Send, L: OnLoan<T>>(
    items: Pin<&mut [T]>,
    first: usize,
    on_loan: L,
    visit: impl FnOnce(&mut Claims<'_, T>),
) -> Range<usize> {
    /// Keeps rule 4 if `visit` panics.
    struct CloseOnUnwind(RecordRef);

    impl Drop for CloseOnUnwind {
        #[inline(always)]
        fn drop(&mut self) {
            let this = self.0;
            with_own_deque(move |own| {
                // SAFETY: the record has been pushed, and is further up this stack.
                drop(unsafe { close(own, this) }.then(|| own.take_panic(this)))
            });
        }
    }

    // SAFETY: the pointer is null or valid, as `DEQUE` says.
    let deque = unsafe { DEQUE.with(Cell::get).as_ref() }.expect("the thread is enrolled");
    let unclaimed = first..first + items.len();
    // SAFETY: the items are lent on only behind `Pin`, and are ours until this returns.
    let items = unsafe { items.get_unchecked_mut() }.as_mut_ptr().wrapping_sub(first);
    let record = Record::new(deque, unclaimed.clone(), run_loan::<T, L>);

    // Nested forks share one clone of their context, whose count all threads would contend for.
    // SAFETY: every record begins a `Head`, whose context lasts until that record is closed. Records
    // are closed newest first, or `close` aborts, so an older one outlasts ours.
    let outer = record.older().map(|older| unsafe { older.0.cast::<Head<'_>>().as_ref().context });
    let captured;
    let context = match outer.filter(|outer| context::is_captured(outer)) {
        Some(outer) => outer,
        None => {
            captured = context::capture();
            &captured
        }
    };

    let split = Split { head: Head { record, frame: frame::current(), context }, items, on_loan };
    let (record, this) = (&split.head.record, RecordRef(NonNull::from_ref(&split).cast()));
    let mut claims = Claims { deque, record, items, first, unclaimed, lent: PhantomData };
    // SAFETY: `close` follows on every path, before `split` goes out of scope.
    unsafe { deque.push(this) };
    let guard = CloseOnUnwind(this);
    visit(&mut claims);
    mem::forget(guard);
    // SAFETY: the record has been pushed.
    if unsafe { close(deque, this) }
        && let Some(panic) = deque.take_panic(this)
    {
        panic.rethrow();
    }
    claims.unclaimed.start..record.end()
}

/// Pops a record of the calling thread, and waits for its loans. Returns whether it has had any.
///
/// # Safety
///
/// The record has been pushed to `deque`, and has not been closed.
#[inline(always)]
unsafe fn close(deque: &Deque, this: RecordRef) -> bool {
    // SAFETY: passed on from the caller.
    let record = unsafe { this.0.as_ref() };
    if !deque.is_newest(this) {
        abort_as_not_nested();
    }
    let is_listed = deque.pop(record);
    if is_listed {
        wait_for_loans(deque, record, this);
    }
    is_listed
}

/// The caller has `range` on loan from a `Split<T, L>`.
unsafe fn run_loan<T: Send, L: OnLoan<T>>(record: RecordRef, range: Range<usize>) {
    // SAFETY: rules 1 and 4. The owner is inside the poll of its frame, and of those above.
    unsafe {
        let Split { head, items, on_loan } = record.0.cast::<Split<'_, T, L>>().as_ref();
        let items = slice::from_raw_parts_mut(items.wrapping_add(range.start), range.len());
        let run = || on_loan(Pin::new_unchecked(items), range.start);
        frame::enter_root(|| {
            frame::with_current(head.frame, || context::switch_to(head.context, run))
        });
    }
}

impl<'a, T> Iterator for Claims<'a, T> {
    type Item = (usize, Pin<&'a mut T>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.unclaimed.next()?;
        if index != self.first && !self.deque.claim(self.record, index) {
            self.unclaimed.start = self.unclaimed.end;
            return None;
        }
        // SAFETY: rule 1, and each index comes up once.
        Some((index, unsafe { Pin::new_unchecked(&mut *self.items.wrapping_add(index)) }))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.unclaimed.len()))
    }
}

impl Loan {
    /// See [`Deque::steal`].
    pub(super) fn take(lender: &Arc<Deque>, ancestor: Option<RecordRef>) -> Option<Self> {
        let (record, items, lineage) = lender.steal(ancestor)?;
        Some(Self { lender: lender.clone(), record, items, lineage })
    }

    /// Runs it on the calling thread, whose deque is `own`. Returns whether that took long enough
    /// to be worth the steal.
    pub(super) fn run(self, own: &Deque) -> bool {
        let (Self { lender, record, items, lineage }, began) = (self, Instant::now());
        // SAFETY: this is the loan, so by rule 4 the record is alive until it is returned.
        unsafe {
            let ran = own.borrow(lineage, || catch(|| (record.0.as_ref().run)(record, items)));
            lender.return_loan(record, ran.err());
        }
        MODELLING || began.elapsed() >= RIPE
    }
}

opaque_debug! { Loan; }
