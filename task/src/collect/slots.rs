//! A fixed row of pinned values, each with a waker that says which of them was woken.
//!
//! # Ownership
//!
//! 1. The values are in a box that is never reallocated, and are lent only behind `Pin`.
//! 2. A slot's waker points at that slot's entry in `Wakes::entries`, and holds a strong count on
//!    the `Wakes`. It never touches the values, so it may outlive them and whatever they borrow.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::ptr;
use std::sync::Arc;
use std::task::{RawWaker, RawWakerVTable, Waker};

use crate::stack;
use crate::sync::Mutex;
use crate::sync::global::atomic::Ordering::Relaxed;
use crate::sync::global::atomic::{AtomicBool, AtomicPtr};

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

pub(super) struct Slots<T> {
    values: Pin<Box<[T]>>,
    wakes: Arc<Wakes>,
}

struct Wakes {
    entries: Vec<Entry>,
    state: Mutex<State>,
    /// A hint that some slot is waiting for a poll. It orders nothing.
    is_any_due: AtomicBool,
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

impl<T> Slots<T> {
    pub(super) fn new(values: Vec<T>) -> Self {
        let count = values.len();
        // Neither vector starts as zeros, which would take it through the slower `calloc`.
        let wakes = Arc::new(Wakes {
            entries: (0..count).map(|_| Entry(AtomicPtr::new(ptr::dangling_mut()))).collect(),
            state: Mutex::new(State {
                woken: VecDeque::new(),
                is_idle: vec![true; count],
                owner: None,
            }),
            is_any_due: AtomicBool::new(false),
        });
        let pointer = Arc::into_raw(wakes);
        // SAFETY: this takes back the count that the line above gave up.
        let wakes = unsafe { Arc::from_raw(pointer) };
        wakes.entries.iter().for_each(|entry| entry.0.store(pointer.cast_mut(), Relaxed));
        Self { values: Box::into_pin(values.into_boxed_slice()), wakes }
    }

    pub(super) fn values(&self) -> &[T] {
        &self.values
    }

    /// Lends one value, its waker, and a hint that another slot is waiting for a poll.
    #[inline]
    pub(super) fn with<R>(
        &mut self,
        slot: usize,
        borrower: impl FnOnce(Pin<&mut T>, &Waker, &AtomicBool) -> R,
    ) -> R {
        // SAFETY: rule 1: an element of a pinned slice is pinned.
        let value = unsafe { self.values.as_mut().map_unchecked_mut(|values| &mut values[slot]) };
        assert!(slot < self.wakes.entries.len());
        let entry = self.wakes.entries.as_ptr().wrapping_add(slot);
        // SAFETY: the vtable is thread-safe. This waker borrows our count, and is never dropped.
        let waker = ManuallyDrop::new(unsafe { Waker::new(entry.cast(), &VTABLE) });
        borrower(value, &waker, &self.wakes.is_any_due)
    }

    /// Adds the slots that have been woken, in that order, to `due`.
    pub(super) fn take_woken(&self, due: &mut VecDeque<usize>) {
        let mut state = self.wakes.state.lock();
        let State { woken, is_idle, .. } = &mut *state;
        woken.iter().for_each(|&slot| is_idle[slot] = true);
        due.append(woken);
        self.wakes.is_any_due.store(due.len() > 1, Relaxed);
        let stale = state.owner.take();
        drop(state);
        drop(stale);
    }

    /// Has `owner` woken when a slot is.
    pub(super) fn suspend(&self, owner: &Waker) {
        // If no slot's waker is held, keeping the owner's would only hide that nothing can wake it.
        let mut kept = self.has_wakers().then(|| owner.clone());
        let mut state = self.wakes.state.lock();
        if state.woken.is_empty() {
            mem::swap(&mut state.owner, &mut kept);
        } else {
            drop(state);
            owner.wake_by_ref();
        }
    }

    fn has_wakers(&self) -> bool {
        Arc::strong_count(&self.wakes) > 1
    }
}

impl<T> Drop for Slots<T> {
    fn drop(&mut self) {
        // Stale wakers must not keep the owner alive.
        if self.has_wakers() {
            self.take_woken(&mut VecDeque::new());
        }
    }
}

/// # Safety
///
/// For this and the functions below, `entry` is the data of a live waker with our vtable.
unsafe fn wakes_of(entry: *const ()) -> *const Wakes {
    // SAFETY: rule 2.
    unsafe { (*entry.cast::<Entry>()).0.load(Relaxed) }
}

unsafe fn clone(entry: *const ()) -> RawWaker {
    // SAFETY: rule 2: the pointer is that of a live `Arc`.
    unsafe { Arc::increment_strong_count(wakes_of(entry)) };
    RawWaker::new(entry, &VTABLE)
}

unsafe fn wake(entry: *const ()) {
    // SAFETY: rule 2. The waker gives up its count.
    unsafe {
        let _count = Arc::from_raw(wakes_of(entry));
        wake_by_ref(entry);
    }
}

unsafe fn wake_by_ref(entry: *const ()) {
    // SAFETY: rule 2.
    let wakes = unsafe { &*wakes_of(entry) };
    let slot = (entry.addr() - wakes.entries.as_ptr().addr()) / size_of::<Entry>();
    let mut state = wakes.state.lock();
    if !mem::replace(&mut state.is_idle[slot], false) {
        return;
    }
    state.woken.push_back(slot);
    wakes.is_any_due.store(true, Relaxed);
    let owner = state.owner.take();
    drop(state);
    if let Some(owner) = owner {
        // The owner may be a slot of another collect, and so on without limit.
        stack::ensure(|| owner.wake());
    }
}

unsafe fn release(entry: *const ()) {
    // SAFETY: rule 2. The waker gives up its count.
    unsafe { Arc::decrement_strong_count(wakes_of(entry)) };
}
