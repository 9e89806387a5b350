//! The list, on the native stack, of the tasks that this thread is polling.
//!
//! # Ownership
//!
//! The top and each `outer` point at a static base or at a level lent to an [`Entered`] further up
//! this stack, which unlinks it before the borrow ends. So they are valid for any call made from there.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::registers::{Level, NameFn, OPEN_BASE, with_registers};

/// How many levels of tasks are polled inline, as boxed futures would be.
pub(crate) const WINDOW: usize = 32;
/// The depth that marks a [`DriverLevel`].
const DRIVER: usize = usize::MAX;

/// A task that is driving a chain of frames.
#[repr(C)]
struct DriverLevel<'a> {
    level: Level,
    chain: &'a dyn Chain,
}

/// The frames beneath a driver.
pub(crate) trait Chain {
    /// Visits up to `limit` of them, innermost first, and returns how many are left.
    fn visit(&self, limit: usize, visit: &mut dyn FnMut(NameFn)) -> usize;
}

static FULL_BASE: Level = Level::base(WINDOW);

/// A place in the list.
#[derive(Clone, Copy)]
pub(crate) struct Position<'a>(NonNull<Level>, PhantomData<&'a Level>);

#[inline(always)]
pub(crate) fn with_top<R>(borrower: impl FnOnce(Position<'_>) -> R) -> R {
    borrower(Position(with_registers(|registers| registers.top_level.get()), PhantomData))
}

/// Runs `work` beneath no task. With `window_open` false, every poll in it takes the slow path.
#[inline(always)]
pub(crate) fn restart<R>(window_open: bool, work: impl FnOnce() -> R) -> R {
    let base = if window_open { &OPEN_BASE } else { &FULL_BASE };
    with_top(|top| {
        let _entered = Entered::new(base, top);
        work()
    })
}

impl Position<'_> {
    #[inline(always)]
    fn level(&self) -> &Level {
        // SAFETY: see the module's rule.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub(crate) fn depth(self) -> usize {
        self.level().depth
    }

    /// The chain, if the task here is a driver.
    #[inline(always)]
    pub(crate) fn chain(&self) -> Option<&dyn Chain> {
        // SAFETY: only `drive` links a level of this depth, by a pointer to its whole `DriverLevel`.
        (self.depth() == DRIVER).then(|| unsafe { self.0.cast::<DriverLevel<'_>>().as_ref().chain })
    }

    /// The task here and the position above it, or `None` at the base.
    pub(super) fn step_out(self) -> Option<(NameFn, Self)> {
        self.level().outer.map(|outer| (*self.level().name, Self(outer, PhantomData)))
    }

    /// Runs `poll` as a task directly beneath this position, which is the top.
    #[inline(always)]
    pub(crate) fn nest<R>(
        self,
        depth: usize,
        name: &'static NameFn,
        poll: impl FnOnce() -> R,
    ) -> R {
        debug_assert!(depth <= WINDOW);
        let level = Level { depth, outer: Some(self.0), name };
        let _entered = Entered::new(&level, self);
        poll()
    }

    /// Like [`Self::nest`], for a task that drives `chain`.
    #[inline]
    pub(crate) fn drive<R>(
        self,
        name: &'static NameFn,
        chain: &dyn Chain,
        poll: impl FnOnce() -> R,
    ) -> R {
        let level = Level { depth: DRIVER, outer: Some(self.0), name };
        let driver = DriverLevel { level, chain };
        let _entered = Entered::new(&driver, self);
        poll()
    }
}

struct Entered<'a> {
    outer: Position<'a>,
}

impl<'a> Entered<'a> {
    /// `level` is a [`Level`] or a [`DriverLevel`].
    #[inline(always)]
    fn new<L>(level: &'a L, outer: Position<'a>) -> Self {
        with_registers(|registers| registers.top_level.set(NonNull::from_ref(level).cast()));
        Self { outer }
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        with_registers(|registers| registers.top_level.set(self.outer.0));
    }
}
