//! One thread's records, and the handshake by which a thief gets at them.
//!
//! The numbered rules are those of the [parent module](super).
#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{hint, iter, mem};

use super::{ForkRegistry, fence};
use crate::failure::Exception;
use crate::frame::Interrupter;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::{self, AtomicPtr, AtomicU8, AtomicUsize};
use crate::sync::{Condvar, MODELLING, Mutex, MutexGuard};

/// A thief holds the lock, and wants to look.
const ALERT: u8 = 1;
/// The owner has seen the alert, and goes no further until it has had the lock.
const ACKNOWLEDGED: u8 = 2;
/// Nothing is on offer, and the next push will say so. Changed under the lock.
const QUIET: u8 = 4;
/// The system has no heavy fence, so the owner always takes its slow path, which has a real one.
const FENCED: u8 = 8;

/// An offer that does not last this long is not worth the cache misses of a steal.
pub(super) const RIPE: Duration = Duration::from_micros(3);
/// How often a thief looks for an acknowledgement before it interrupts every core.
const SPINS_BEFORE_FENCE: u32 = if MODELLING { 1 } else { 128 };

/// Runs some of the items of the split that begins with the record.
pub(super) type RunFn = unsafe fn(RecordRef, Range<usize>);

/// Offers the items `next..end`.
pub(super) struct Record {
    older: *mut Record,
    next: AtomicUsize,
    end: AtomicUsize,
    /// One for being listed, and one for each loan. Changed under the lock.
    claimants: AtomicUsize,
    pub(super) run: RunFn,
}

/// Stands for a record on any thread. The module's rules say when it may be followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RecordRef(pub(super) NonNull<Record>);

// SAFETY: the fields that change are atomic, and `split` requires the rest to be shareable.
unsafe impl Send for RecordRef {}

/// The records that a loan descends from, each with the address of its deque. It has only the newest
/// of each deque, since an owner cannot wait for an older one until that is closed.
#[derive(Default)]
pub(super) struct Lineage(Vec<(usize, RecordRef)>);

/// The alignment keeps other threads' data off the line that the owner writes at each fork.
#[repr(align(128))]
pub(super) struct Deque {
    newest: AtomicPtr<Record>,
    flags: AtomicU8,
    state: Mutex<State>,
    loan_returned: Condvar,
    pub(super) registry: Arc<ForkRegistry>,
    interrupter: Option<Interrupter>,
}

#[derive(Default)]
struct State {
    /// Oldest first, each with the time at which it was first seen.
    listed: Vec<(RecordRef, Instant)>,
    /// How many of the oldest have nothing more to offer.
    exhausted: usize,
    /// That of the innermost loan that this thread is running, and so of all that it offers.
    lineage: Lineage,
    /// What has unwound out of loans from this thread.
    panics: Vec<(RecordRef, Exception)>,
    is_owner_asleep: bool,
}

impl Record {
    /// The first of `items` is the owner's from the start.
    #[inline(always)]
    pub(super) fn new(deque: &Deque, items: Range<usize>, run: RunFn) -> Self {
        Self {
            older: deque.newest.load(Relaxed),
            next: AtomicUsize::new(items.start + 1),
            end: AtomicUsize::new(items.end),
            claimants: AtomicUsize::new(0),
            run,
        }
    }

    /// The record that was the newest of its deque before it.
    #[inline(always)]
    pub(super) fn older(&self) -> Option<RecordRef> {
        NonNull::new(self.older).map(RecordRef)
    }

    /// Where the owner's items end. It is final once the record has been unlisted.
    #[inline(always)]
    pub(super) fn end(&self) -> usize {
        self.end.load(Relaxed)
    }

    /// For an unlisted record. If not, all that its loans did has happened before.
    pub(super) fn has_loans(&self) -> bool {
        self.claimants.load(Acquire) > 0
    }

    fn offer(&self) -> Range<usize> {
        self.next.load(Relaxed)..self.end()
    }
}

impl Lineage {
    fn contains(&self, record: RecordRef) -> bool {
        self.0.iter().any(|&(_, ancestor)| ancestor == record)
    }

    fn followed_by(&self, lender: &Deque, record: RecordRef) -> Self {
        let lender = ptr::from_ref(lender).addr();
        let others = self.0.iter().copied().filter(|&(deque, _)| deque != lender);
        Self(others.chain([(lender, record)]).collect())
    }
}

/// What only the deque's own thread may call.
impl Deque {
    pub(super) fn new(registry: Arc<ForkRegistry>) -> Self {
        Self {
            newest: AtomicPtr::new(ptr::null_mut()),
            flags: AtomicU8::new(if fence::is_asymmetric() { QUIET } else { QUIET | FENCED }),
            state: Mutex::default(),
            loan_returned: Condvar::default(),
            registry,
            interrupter: Interrupter::current(),
        }
    }

    /// # Safety
    ///
    /// `record` has just been made for this deque. It stays where it is until it has been popped,
    /// and unlisted if [`Self::pop`] says so, and has no loans.
    #[inline(always)]
    pub(super) unsafe fn push(&self, record: RecordRef) {
        self.newest.store(record.0.as_ptr(), Release);
        if self.has_flags() {
            self.announce();
        }
    }

    /// Takes the item `index`, unless a thief has.
    #[inline(always)]
    pub(super) fn claim(&self, record: &Record, index: usize) -> bool {
        record.next.store(index + 1, Relaxed);
        if self.has_flags() {
            self.answer_alert();
        }
        index < record.end()
    }

    #[inline(always)]
    pub(super) fn is_newest(&self, record: RecordRef) -> bool {
        self.newest.load(Relaxed) == record.0.as_ptr()
    }

    /// Unlinks `record`, and returns whether it is listed.
    #[inline(always)]
    pub(super) fn pop(&self, record: &Record) -> bool {
        self.newest.store(record.older, Release);
        if self.has_flags() {
            self.answer_alert();
        }
        record.claimants.load(Relaxed) > 0
    }

    #[inline(always)]
    fn has_flags(&self) -> bool {
        fence::light();
        self.flags.load(Acquire) != 0
    }

    /// Waits for any thief that is looking. The ABI spares each fork a landing pad.
    #[cold]
    #[inline(never)]
    extern "C" fn answer_alert(&self) {
        if self.flags.load(Relaxed) & FENCED != 0 {
            atomic::fence(SeqCst);
        }
        let acknowledge = |flags| (flags & ALERT != 0).then_some(flags | ACKNOWLEDGED);
        if self.flags.fetch_update(AcqRel, Acquire, acknowledge).is_ok() {
            drop(self.state.lock());
        }
    }

    #[cold]
    #[inline(never)]
    extern "C" fn announce(&self) {
        self.answer_alert();
        if self.is_quiet() {
            self.set_quiet(&self.state.lock(), false);
            self.registry.announce();
        }
    }

    /// Takes the newest record off the list, after its pop.
    pub(super) fn unlist(&self, record: &Record) {
        let mut state = self.state.lock();
        state.listed.pop();
        state.exhausted = state.exhausted.min(state.listed.len());
        record.claimants.fetch_sub(1, Relaxed);
    }

    /// Whether the thread has a record, or is running a loan.
    pub(super) fn is_in_fork(&self) -> bool {
        !self.newest.load(Relaxed).is_null() || !self.state.lock().lineage.0.is_empty()
    }

    /// Tells thieves not to look, for a thread that has no record.
    pub(super) fn rest(&self) {
        if !self.is_quiet() {
            self.set_quiet(&self.state.lock(), true);
        }
    }

    /// Sleeps for up to `limit`, unless the last loan of `record` is back or comes back.
    pub(super) fn sleep(&self, record: &Record, limit: Option<Duration>) {
        let mut state = self.state.lock();
        if record.has_loans() {
            state.is_owner_asleep = true;
            state = match limit {
                Some(limit) => self.loan_returned.wait_for(state, limit).0,
                None => self.loan_returned.wait(state),
            };
            state.is_owner_asleep = false;
        }
    }

    /// The first panic of a loan of `record`. Any other goes to the failure hook.
    pub(super) fn take_panic(&self, record: RecordRef) -> Option<Exception> {
        let panics = Vec::from_iter(self.state.lock().panics.extract_if(.., |p| p.0 == record));
        panics.into_iter().next().map(|(_, panic)| panic)
    }

    /// Runs `work`, which must not unwind, as a loan from another deque.
    pub(super) fn borrow<R>(&self, lineage: Lineage, work: impl FnOnce() -> R) -> R {
        let outer = mem::replace(&mut self.state.lock().lineage, lineage);
        let result = work();
        self.state.lock().lineage = outer;
        result
    }
}

/// What thieves call.
impl Deque {
    pub(super) fn is_quiet(&self) -> bool {
        self.flags.load(Relaxed) & QUIET != 0
    }

    /// Borrows half of the oldest offer, if that is ripe. With `ancestor`, it does so only if the
    /// offer descends from that record.
    pub(super) fn steal(
        &self,
        ancestor: Option<RecordRef>,
    ) -> Option<(RecordRef, Range<usize>, Lineage)> {
        let mut state = self.state.lock();
        if self.is_quiet() || ancestor.is_some_and(|record| !state.lineage.contains(record)) {
            return None;
        }
        // An owner that is slow to answer is in a long leaf, so its offers ripen meanwhile.
        let now = Instant::now();
        self.handshake();
        // SAFETY: we hold the lock, and have shaken hands.
        let loan = unsafe {
            state.list(self.newest.load(Acquire), now);
            let loan = state.lend();
            let has_more = state.skip_exhausted_for_offer();
            self.set_quiet(&state, !has_more);
            loan
        };
        self.flags.fetch_and(!(ALERT | ACKNOWLEDGED), Release);
        loan.map(|(record, items)| (record, items, state.lineage.followed_by(self, record)))
    }

    /// # Safety
    ///
    /// The caller has a loan of `record` from this deque, and uses neither it nor its items again.
    pub(super) unsafe fn return_loan(&self, record: RecordRef, panic: Option<Exception>) {
        let mut state = self.state.lock();
        state.panics.extend(panic.map(|panic| (record, panic)));
        // SAFETY: rule 4: the record is alive until this has been done.
        unsafe { record.0.as_ref().claimants.fetch_sub(1, Release) };
        if state.is_owner_asleep {
            self.loan_returned.notify_one();
        }
    }

    /// Sends the thread down its slow path, if what it is running descends from `record`.
    pub(super) fn interrupt_borrower(&self, record: RecordRef) {
        if self.state.lock().lineage.contains(record) {
            self.interrupter.iter().for_each(|thread| _ = thread.raise());
        }
    }

    fn handshake(&self) {
        self.flags.fetch_or(ALERT, Relaxed);
        let is_acknowledged = |_| {
            hint::spin_loop();
            self.flags.load(Acquire) & ACKNOWLEDGED != 0
        };
        if !(fence::is_asymmetric() || MODELLING) || !(0..SPINS_BEFORE_FENCE).any(is_acknowledged) {
            fence::heavy();
        }
    }

    fn set_quiet(&self, _lock: &MutexGuard<'_, State>, is_quiet: bool) {
        if self.is_quiet() != is_quiet {
            self.flags.fetch_xor(QUIET, Relaxed);
            self.registry.count_offering(!is_quiet);
        }
    }
}

/// Each of these requires the lock and a handshake, which keep the records alive by rule 3.
impl State {
    /// Lists `newest` and the records before it. Each is visited once, however many steals follow.
    unsafe fn list(&mut self, newest: *mut Record, now: Instant) {
        let known = self.listed.len();
        // SAFETY: passed on from the caller.
        unsafe {
            let records =
                iter::successors(NonNull::new(newest), |r| NonNull::new(r.as_ref().older));
            for record in records.take_while(|r| r.as_ref().claimants.load(Relaxed) == 0) {
                record.as_ref().claimants.store(1, Relaxed);
                self.listed.push((RecordRef(record), now));
            }
        }
        self.listed[known..].reverse();
    }

    /// Moves past the exhausted records, and returns whether there is another.
    unsafe fn skip_exhausted_for_offer(&mut self) -> bool {
        let rest = self.listed[self.exhausted..].iter();
        // SAFETY: passed on from the caller.
        self.exhausted +=
            rest.take_while(|(r, _)| unsafe { r.0.as_ref() }.offer().is_empty()).count();
        self.exhausted < self.listed.len()
    }

    unsafe fn lend(&mut self) -> Option<(RecordRef, Range<usize>)> {
        // SAFETY: passed on from the caller.
        unsafe { self.skip_exhausted_for_offer() };
        let &(oldest, since) = self.listed.get(self.exhausted)?;
        // SAFETY: passed on from the caller.
        let record = unsafe { oldest.0.as_ref() };
        // The owner may be raising `next`, but then waits for the lock before it reads `end`.
        let offer = record.offer();
        if offer.is_empty() || !(MODELLING || since.elapsed() >= RIPE) {
            return None;
        }
        let middle = offer.start + offer.len() / 2;
        record.end.store(middle, Relaxed);
        record.claimants.fetch_add(1, Relaxed);
        Some((oldest, middle..offer.end))
    }
}
