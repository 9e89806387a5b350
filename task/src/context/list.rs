//! An immutable list of elements whose tails are shared, and the one that is in force on this
//! thread.
//!
//! # Ownership
//!
//! 1. A [`List`] owns one count of its first link, or stands behind a reference for a list that
//!    does. The last owner frees the link. Links never change.
//! 2. The `context` register is the first link of the list lent to the innermost [`List::enter`] on
//!    this stack, which puts the previous one back before its borrow ends.
//! 3. The thread owns `context_reserve` further counts of that link, and gives them up when it
//!    leaves the list. Clones and drops draw on the reserve and add to it, so that a task can copy
//!    its own context again and again without an atomic.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::hash::BuildHasher;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::{iter, process};

use rustc_hash::FxBuildHasher;

use super::element::Element;
use crate::failure::contain;
use crate::registers::{Registers, with_registers};
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::{memory, stack};

const BUCKETS: usize = 8;
/// Clones that were made elsewhere could otherwise pile up in the reserve for a whole poll.
const MAX_RESERVE: usize = 64;

/// Elements, newest first.
#[derive(Default)]
pub(super) struct List(Option<NonNull<Link>>);

// SAFETY: elements are `Send` and `Sync`, and links never change and are counted atomically.
unsafe impl Send for List {}
// SAFETY: as above.
unsafe impl Sync for List {}

struct Link {
    element: Element,
    older: List,
    /// For each bucket of keys, its newest link from this one down.
    index: [Option<NonNull<Link>>; BUCKETS],
    /// Whether this element or an older one is an interceptor.
    intercepts: bool,
    owners: AtomicUsize,
}

impl List {
    pub(super) const EMPTY: Self = Self(None);

    /// This list with the element that `make` gives in front. It is built in place.
    #[inline(always)]
    pub(super) fn push(self, make: impl FnOnce() -> Element) -> Self {
        let link = memory::place(move || {
            let element = make();
            let index = self.link().map_or([None; BUCKETS], |older| older.index);
            let intercepts = element.intercepts() || self.intercepts();
            Link { element, older: self, index, intercepts, owners: AtomicUsize::new(1) }
        });
        // SAFETY: nothing else knows the link yet.
        let Link { element, index, .. } = unsafe { &mut *link.as_ptr() };
        index[bucket(element.key())] = Some(link);
        Self(Some(link))
    }

    #[inline(always)]
    pub(super) fn with_current<R>(borrower: impl FnOnce(&Self) -> R) -> R {
        let first = with_registers(|registers| registers.context.get());
        // By rule 2, its lender's count lasts throughout this call.
        borrower(&ManuallyDrop::new(Self(link_at(first))))
    }

    /// Runs `work` with this list in force.
    #[inline(always)]
    pub(super) fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        with_registers(
            #[inline(always)]
            |registers| {
                let _outer = Outer {
                    registers,
                    context: registers.context.replace(self.address()),
                    reserve: registers.context_reserve.take(),
                };
                work()
            },
        )
    }

    /// Whether one is a clone of the other.
    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub(super) fn intercepts(&self) -> bool {
        self.link().is_some_and(|link| link.intercepts)
    }

    /// The newest element, and the others.
    #[inline]
    pub(super) fn split(&self) -> Option<(&Element, &Self)> {
        self.link().map(|link| (&link.element, &link.older))
    }

    #[inline]
    pub(super) fn newest_first(&self) -> impl Iterator<Item = &Element> {
        let mut rest = self;
        iter::from_fn(move || {
            let (element, older) = rest.split()?;
            rest = older;
            Some(element)
        })
    }

    /// The newest element with this key.
    #[inline]
    pub(super) fn find(&self, key: TypeId) -> Option<&Element> {
        let mut rest = self;
        loop {
            // SAFETY: an index points at its own link or an older one, which that link keeps alive.
            let link = unsafe { rest.link()?.index[bucket(key)]?.as_ref() };
            if link.element.key() == key {
                return Some(&link.element);
            }
            rest = &link.older;
        }
    }

    #[inline(always)]
    fn address(&self) -> *const () {
        self.0.map_or(ptr::null(), |link| link.as_ptr().cast())
    }

    #[inline(always)]
    fn link(&self) -> Option<&Link> {
        // SAFETY: rule 1: our count keeps the link alive.
        self.0.map(|link| unsafe { link.as_ref() })
    }
}

#[inline(always)]
fn link_at(address: *const ()) -> Option<NonNull<Link>> {
    NonNull::new(address.cast_mut().cast())
}

/// For a known type this is a constant.
#[inline(always)]
fn bucket(key: TypeId) -> usize {
    FxBuildHasher.hash_one(key) as usize % BUCKETS
}

impl Clone for List {
    #[inline]
    fn clone(&self) -> Self {
        if let Some(link) = self.link()
            && !change_reserve(self, |reserve| reserve.checked_sub(1))
            && link.owners.fetch_add(1, Relaxed) > isize::MAX as usize
        {
            // Only leaked clones can count this high, and a wrap would free the link early.
            process::abort();
        }
        Self(self.0)
    }
}

impl Drop for List {
    #[inline]
    fn drop(&mut self) {
        if let Some(link) = self.0
            && !change_reserve(self, |reserve| (reserve < MAX_RESERVE).then_some(reserve + 1))
        {
            // SAFETY: this is the count that the list owns.
            unsafe { release(link) };
        }
    }
}

/// Moves a count between `list` and the reserve, if it is in force and `change` allows.
#[inline(always)]
fn change_reserve(list: &List, change: impl FnOnce(usize) -> Option<usize>) -> bool {
    with_registers(|registers| {
        let reserve = &registers.context_reserve;
        registers.context.get() == list.address()
            && change(reserve.get()).map(|count| reserve.set(count)).is_some()
    })
}

/// # Safety
///
/// The caller gives up one count of `link`.
#[inline]
unsafe fn release(link: NonNull<Link>) {
    // SAFETY: the caller's count keeps the link alive until it is given up here.
    let owners = unsafe { &link.as_ref().owners };
    // `Acquire` pairs with the `Release` of each owner that has left.
    if owners.load(Acquire) == 1 || owners.fetch_sub(1, AcqRel) == 1 {
        // A value may hold the context before it, and so on without limit.
        // SAFETY: rule 1.
        stack::ensure(move || unsafe {
            let Link { element, older, .. } = link.read();
            memory::release(link);
            drop(older);
            contain(|| drop(element));
        });
    }
}

/// What was in force before a list was entered.
struct Outer<'a> {
    registers: &'a Registers,
    context: *const (),
    reserve: usize,
}

impl Drop for Outer<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let left = link_at(self.registers.context.replace(self.context));
        let reserve = self.registers.context_reserve.replace(self.reserve);
        if let (Some(link), 1..) = (left, reserve) {
            // The lender lets go after us, which orders this thread's uses before the link is
            // freed.
            // SAFETY: rules 2 and 3: these counts are the thread's, and the lender's outlasts them.
            unsafe { link.as_ref() }.owners.fetch_sub(reserve, Relaxed);
        }
    }
}
