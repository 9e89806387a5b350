//! A waker for each slot of a collect, which says which of them was woken.
//!
//! # Ownership
//!
//! 1. A slot's waker points at that slot's entry in `Wakes::entries`, and holds a strong count on
//!    the `Wakes`. It never touches a child, so it may outlive them and whatever they borrow.
//! 2. A [`LazyWaker`] is only ever lent. Its clones are wakers of rule 1.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::task::{RawWaker, RawWakerVTable, Waker};

use crate::stack;
use crate::sync::Mutex;
use crate::sync::global::atomic::Ordering::Relaxed;
use crate::sync::global::atomic::{AtomicPtr, AtomicUsize};

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

pub(super) struct SlotWakers(Arc<Wakes>);

struct Wakes {
    entries: Vec<Entry>,
    state: Mutex<State>,
    /// How many slots have been due in this poll of the collect. Written under the lock.
    due: AtomicUsize,
    /// How many of those have been polled, or fewer if threads have raced. Neither orders anything.
    polled: AtomicUsize,
}

/// Points back at the `Wakes` that it is in, as `Arc::into_raw` does. Set before it is shared.
struct Entry(AtomicPtr<Wakes>);

struct State {
    woken: VecDeque<usize>,
    /// For each slot, whether it is absent from `woken`.
    is_idle: Vec<bool>,
    /// Present only while the owner is suspended.
    owner: Option<Waker>,
}

impl SlotWakers {
    pub(super) fn new(count: usize) -> Self {
        // Neither vector starts as zeros, which would take it through the slower `calloc`.
        let wakes = Arc::new(Wakes {
            entries: (0..count).map(|_| Entry(AtomicPtr::new(ptr::dangling_mut()))).collect(),
            state: Mutex::new(State {
                woken: VecDeque::new(),
                is_idle: vec![true; count],
                owner: None,
            }),
            due: AtomicUsize::new(0),
            polled: AtomicUsize::new(0),
        });
        let pointer = Arc::into_raw(wakes);
        // SAFETY: this takes back the count that the line above gave up.
        let wakes = unsafe { Arc::from_raw(pointer) };
        wakes.entries.iter().for_each(|entry| entry.0.store(pointer.cast_mut(), Relaxed));
        Self(wakes)
    }

    /// The waker of `slot`.
    #[inline]
    pub(super) fn lend(&self, slot: usize) -> impl Deref<Target = Waker> {
        /// Gives no way to take the waker out, and keeps the `SlotWakers` borrowed.
        struct Lent<'a>(ManuallyDrop<Waker>, PhantomData<&'a SlotWakers>);

        impl Deref for Lent<'_> {
            type Target = Waker;

            #[inline]
            fn deref(&self) -> &Waker {
                &self.0
            }
        }

        // SAFETY: the vtable is thread-safe. This waker borrows our count, and is never dropped.
        Lent(ManuallyDrop::new(unsafe { Waker::new(self.entry(slot), &VTABLE) }), PhantomData)
    }

    #[inline]
    fn entry(&self, slot: usize) -> *const () {
        assert!(slot < self.0.entries.len());
        self.0.entries.as_ptr().wrapping_add(slot).cast()
    }

    /// Adds the slots that have been woken, in that order, to `due`.
    pub(super) fn take_woken(&self, due: &mut VecDeque<usize>) {
        let mut state = self.0.state.lock();
        let State { woken, is_idle, .. } = &mut *state;
        woken.iter().for_each(|&slot| is_idle[slot] = true);
        due.append(woken);
        self.0.due.store(due.len(), Relaxed);
        self.0.polled.store(0, Relaxed);
        let stale = state.owner.take();
        drop(state);
        drop(stale);
    }

    /// Notes that a slot which was due is being polled.
    #[inline]
    pub(super) fn count_poll(&self) {
        self.0.polled.store(self.0.polled.load(Relaxed) + 1, Relaxed);
    }

    pub(super) fn is_any_due(&self) -> bool {
        self.0.due.load(Relaxed) > self.0.polled.load(Relaxed)
    }

    /// Has `owner` woken when a slot is.
    pub(super) fn suspend(&self, owner: &Waker) {
        // If no slot's waker is held, keeping the owner's would only hide that nothing can wake it.
        let mut kept = self.has_wakers().then(|| owner.clone());
        let mut state = self.0.state.lock();
        if state.woken.is_empty() {
            mem::swap(&mut state.owner, &mut kept);
        } else {
            drop(state);
            owner.wake_by_ref();
        }
    }

    fn has_wakers(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl Drop for SlotWakers {
    fn drop(&mut self) {
        // Stale wakers must not keep the owner alive.
        if self.has_wakers() {
            self.take_woken(&mut VecDeque::new());
        }
    }
}

/// Stands for the waker of a slot, and asks `S` for the real one only if it is used.
pub(super) struct LazyWaker<'a, S> {
    source: &'a S,
    slot: AtomicUsize,
}

pub(super) trait WakerSource: Sync {
    fn wakers(&self) -> &SlotWakers;
}

impl<'a, S: WakerSource> LazyWaker<'a, S> {
    // SAFETY: for both functions, rule 2: the data is a `Self` that is still lent, and its source
    // keeps the entry alive.
    const VTABLE: RawWakerVTable = RawWakerVTable::new(
        |this| unsafe { clone((*this.cast::<Self>()).entry()) },
        |_| unreachable!("it is only lent"),
        |this| unsafe { wake_by_ref((*this.cast::<Self>()).entry()) },
        |_| unreachable!("it is only lent"),
    );

    #[inline(always)]
    pub(super) fn new(source: &'a S) -> Self {
        Self { source, slot: AtomicUsize::new(0) }
    }

    #[inline(always)]
    pub(super) fn set_slot(&self, slot: usize) {
        self.slot.store(slot, Relaxed);
    }

    #[inline(always)]
    pub(super) fn with<R>(&self, borrower: impl FnOnce(&Waker) -> R) -> R {
        // SAFETY: `Self` is `Sync`, and the waker is lent for less long than it lives.
        borrower(&ManuallyDrop::new(unsafe {
            Waker::new(ptr::from_ref(self).cast(), &Self::VTABLE)
        }))
    }

    fn entry(&self) -> *const () {
        self.source.wakers().entry(self.slot.load(Relaxed))
    }
}

/// # Safety
///
/// For this and the functions below, `entry` is the data of a live waker with our vtable.
unsafe fn wakes_of(entry: *const ()) -> *const Wakes {
    // SAFETY: rule 1.
    unsafe { (*entry.cast::<Entry>()).0.load(Relaxed) }
}

unsafe fn clone(entry: *const ()) -> RawWaker {
    // SAFETY: rule 1: the pointer is that of a live `Arc`.
    unsafe { Arc::increment_strong_count(wakes_of(entry)) };
    RawWaker::new(entry, &VTABLE)
}

unsafe fn wake(entry: *const ()) {
    // SAFETY: rule 1. The waker gives up its count.
    unsafe {
        let _count = Arc::from_raw(wakes_of(entry));
        wake_by_ref(entry);
    }
}

unsafe fn wake_by_ref(entry: *const ()) {
    // SAFETY: rule 1.
    let wakes = unsafe { &*wakes_of(entry) };
    let slot = (entry.addr() - wakes.entries.as_ptr().addr()) / size_of::<Entry>();
    let mut state = wakes.state.lock();
    if !mem::replace(&mut state.is_idle[slot], false) {
        return;
    }
    state.woken.push_back(slot);
    wakes.due.store(wakes.due.load(Relaxed) + 1, Relaxed);
    let owner = state.owner.take();
    drop(state);
    if let Some(owner) = owner {
        // The owner may be a slot of another collect, and so on without limit.
        stack::ensure(|| owner.wake());
    }
}

unsafe fn release(entry: *const ()) {
    // SAFETY: rule 1. The waker gives up its count.
    unsafe { Arc::decrement_strong_count(wakes_of(entry)) };
}
