//! The owner's loop over its items, and a thief's over a loan.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem;
use std::ops::Range;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Instant;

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

/// What to do with the items of a [`split`]. Each thread that takes part calls both methods once.
pub(crate) trait Visitor<T>: Copy + Sync {
    /// Takes as many items as it likes, with their numbers, and gives the rest back.
    fn visit<'a>(&self, items: Claims<'a, T>) -> Claims<'a, T>;

    /// Is told of items that `visit` has left, and that nobody else has taken.
    fn leave(&self, rest: Range<usize>);
}

/// A record, with all that a thief needs.
#[repr(C)]
struct Split<'a, T, V> {
    record: Record,
    items: *mut T,
    visitor: V,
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

/// Has `visitor` go through `items`, numbered from `first`, on this thread and on any that steal from
/// it. A thief runs beneath the caller's frame and in its context, but in no job.
///
/// `visit_here` stands for [`Visitor::visit`] on this thread, where it can use what the caller knows.
///
/// # Panics
///
/// If the thread is not [enrolled](is_enrolled), or `visitor` panics on any thread.
#[inline(always)]
pub(crate) fn split<T: Send, V: Visitor<T>>(
    items: Pin<&mut [T]>,
    first: usize,
    visitor: V,
    visit_here: impl FnOnce(Claims<'_, T>) -> Claims<'_, T>,
) {
    let all = first..first + items.len();
    // SAFETY: the items are lent on only behind `Pin`, and are ours until this returns.
    unsafe {
        split_range(
            items.get_unchecked_mut().as_mut_ptr().wrapping_sub(first),
            all,
            visitor,
            visit_here,
        )
    }
}

/// The caller has the pinned items at `range` from `items` to itself.
#[inline(always)]
unsafe fn split_range<T: Send, V: Visitor<T>>(
    items: *mut T,
    range: Range<usize>,
    visitor: V,
    visit: impl FnOnce(Claims<'_, T>) -> Claims<'_, T>,
) {
    /// Keeps rule 4 if the visitor panics.
    struct CloseOnUnwind<'a>(&'a Deque, RecordRef);

    impl Drop for CloseOnUnwind<'_> {
        fn drop(&mut self) {
            // SAFETY: the record has been pushed, and is further up this stack.
            drop(unsafe { close(self.0, self.1) }.then(|| self.0.take_panic(self.1)));
        }
    }

    // SAFETY: the pointer is null or valid, as `DEQUE` says.
    let deque = unsafe { DEQUE.with(Cell::get).as_ref() }.expect("the thread is enrolled");
    context::with_captured(
        #[inline(always)]
        |context| {
            let record = Record::new(deque, range.clone(), run_loan::<T, V>);
            let split = Split { record, items, visitor, frame: frame::current(), context };
            let (record, this) = (&split.record, RecordRef(NonNull::from_ref(&split).cast()));
            let (first, unclaimed) = (range.start, range);
            let claims = Claims { deque, record, items, first, unclaimed, lent: PhantomData };

            // SAFETY: `close` follows on every path, before `split` goes out of scope.
            unsafe { deque.push(this) };
            let guard = CloseOnUnwind(deque, this);
            let claims = visit(claims);
            mem::forget(guard);
            // SAFETY: the record has been pushed.
            if unsafe { close(deque, this) }
                && let Some(panic) = deque.take_panic(this)
            {
                panic.rethrow();
            }
            if !claims.unclaimed.is_empty() && claims.unclaimed.start < record.end() {
                visitor.leave(claims.unclaimed.start..record.end());
            }
        },
    );
}

/// Pops a record of the calling thread, and waits for its loans. Returns whether it has had any.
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

/// The caller has `range` on loan from a `Split<T, V>`.
unsafe fn run_loan<T: Send, V: Visitor<T>>(record: RecordRef, range: Range<usize>) {
    // SAFETY: rules 1 and 4. The owner is inside the poll of its frame, and of those above.
    unsafe {
        let split = record.0.cast::<Split<'_, T, V>>().as_ref();
        let run =
            || split_range(split.items, range, split.visitor, |items| split.visitor.visit(items));
        frame::enter_root(|| {
            frame::with_current(split.frame, || context::switch_to(split.context, run))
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
