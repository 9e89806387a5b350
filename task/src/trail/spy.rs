//! A waker that notes whether it was used, and otherwise stands for another.
//!
//! # Ownership
//!
//! A waker that points at a [`Spy`] exists only inside [`Spy::lend`], and only behind a reference.
//! Its clones come from the real waker, so nothing that outlives the call points at the spy.
#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ptr;
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::relay::relayed;
use crate::registers::{NO_SPY, Registers, with_replaced};
use crate::sync::atomic::AtomicU8;
use crate::sync::atomic::Ordering::Relaxed;

static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, never_owned, wake_by_ref, never_owned);

/// What a poll did with its waker. Later variants outrank earlier ones.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Usage {
    Unused,
    /// Something may be waiting, or may have registered and then found itself ready.
    Cloned,
    /// Something is certainly waiting.
    Awaited,
    /// It woke itself, or a deep chain waits. Another poll now would undo a yield, or take long.
    Busy,
}

pub(crate) struct Spy<'a> {
    real: &'a Waker,
    /// Atomic because a `&Waker` may be lent to a scoped thread, whose join orders the access.
    usage: AtomicU8,
    /// Whether it is nested in a spy for another waker.
    is_nested: bool,
}

/// Tells live spies apart.
#[derive(Clone, Copy)]
pub(crate) struct SpyId(usize);

impl SpyId {
    pub(crate) const NONE: Self = Self(NO_SPY);

    #[inline(always)]
    pub(crate) fn has_lent(self, waker: &Waker) -> bool {
        waker.data().addr() == self.0
    }
}

/// `waker`, or the waker that it stands for.
#[inline]
pub(crate) fn real_waker(waker: &Waker) -> &Waker {
    Spy::behind(waker).map_or(waker, |spy| spy.real)
}

impl<'a> Spy<'a> {
    #[inline(always)]
    pub(crate) fn new(waker: &'a Waker, registers: &Registers) -> Self {
        // Looking through other spies keeps a wake one call deep at any nesting.
        let real = real_waker(waker);
        let outermost = registers.outermost_waker.get();
        let is_nested = outermost != NO_SPY && outermost != real.data().addr();
        Self { real, usage: AtomicU8::new(Usage::Unused as u8), is_nested }
    }

    #[inline]
    pub(crate) fn behind(waker: &'a Waker) -> Option<&'a Self> {
        // SAFETY: only `lend` makes a waker with this vtable, from a spy that outlives it.
        ptr::eq(waker.vtable(), &VTABLE).then(|| unsafe { &*waker.data().cast() })
    }

    /// An unused spy for the same waker.
    #[inline(always)]
    pub(crate) fn twin(&self) -> Self {
        Self { usage: AtomicU8::new(Usage::Unused as u8), ..*self }
    }

    #[inline(always)]
    pub(crate) fn lend<R>(&self, borrower: impl FnOnce(&Waker) -> R) -> R {
        // SAFETY: the vtable is thread-safe, and by the module's rule it is called only while
        // `self` is borrowed.
        borrower(&ManuallyDrop::new(unsafe { Waker::new(ptr::from_ref(self).cast(), &VTABLE) }))
    }

    /// [`Self::lend`], so that spies made meanwhile know that they are nested.
    #[inline(always)]
    pub(crate) fn nest<R>(&self, registers: &Registers, borrower: impl FnOnce(&Waker) -> R) -> R {
        let outermost = &registers.outermost_waker;
        let address = if self.is_nested { outermost.get() } else { self.real.data().addr() };
        with_replaced(
            outermost,
            address,
            #[inline(always)]
            || self.lend(borrower),
        )
    }

    #[inline(always)]
    pub(crate) fn id(&self) -> SpyId {
        SpyId(ptr::from_ref(self).addr())
    }

    #[inline]
    pub(crate) fn real(&self) -> &'a Waker {
        self.real
    }

    #[inline]
    pub(crate) fn note(&self, usage: Usage) {
        if self.usage.load(Relaxed) < usage as u8 {
            self.usage.store(usage as u8, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn usage(&self) -> Usage {
        match self.usage.load(Relaxed) {
            0 => Usage::Unused,
            1 => Usage::Cloned,
            2 => Usage::Awaited,
            _ => Usage::Busy,
        }
    }

    #[inline]
    pub(crate) fn reset(&self) {
        self.usage.store(Usage::Unused as u8, Relaxed);
    }
}

unsafe fn clone(spy: *const ()) -> RawWaker {
    // SAFETY: see the module's rule.
    let spy = unsafe { &*spy.cast::<Spy<'_>>() };
    spy.note(Usage::Cloned);
    let clone = ManuallyDrop::new(if spy.is_nested { relayed(spy.real) } else { spy.real.clone() });
    RawWaker::new(clone.data(), clone.vtable())
}

unsafe fn wake_by_ref(spy: *const ()) {
    // SAFETY: see the module's rule.
    let spy = unsafe { &*spy.cast::<Spy<'_>>() };
    spy.note(Usage::Busy);
    spy.real.wake_by_ref();
}

fn never_owned(_: *const ()) {
    unreachable!("a spy's waker is only ever lent");
}
