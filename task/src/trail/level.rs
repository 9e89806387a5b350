//! The list, on the native stack, of the tasks that this thread is polling.
//!
//! # Ownership
//!
//! The top and each `outer` point at a static base or at a level lent to [`Position::enter`]
//! further up this stack, which unlinks it before the borrow ends. So they are valid for any call
//! made from there.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use crate::registers::{Level, NameFn, OPEN_BASE, Registers, with_registers};

/// How many levels of tasks are polled inline, as boxed futures would be.
pub(crate) const WINDOW: usize = 32;
/// The depth that marks a [`DriverLevel`].
const DRIVER: usize = usize::MAX;

/// A task that is driving a chain of frames. The driver is held inline, so that an await reaches it
/// without another load.
#[repr(C)]
struct DriverLevel<D> {
    level: Level,
    /// Calls [`Frames::visit`] on the driver at a position that has this level.
    visit: unsafe fn(Position<'_>, usize, &mut dyn FnMut(NameFn)) -> usize,
    driver: D,
}

/// What can stand in the list.
trait StartsWithLevel {}
impl StartsWithLevel for Level {}
impl<D> StartsWithLevel for DriverLevel<D> {}

/// A driver, as the frames beneath it.
pub(crate) trait Frames {
    /// Visits up to `limit` of them, innermost first, and returns how many are left.
    fn visit(&self, limit: usize, visit: &mut dyn FnMut(NameFn)) -> usize;
}

static FULL_BASE: Level = Level::base(WINDOW);

/// A place in the list.
#[derive(Clone, Copy)]
pub(crate) struct Position<'a> {
    level: NonNull<Level>,
    registers: &'a Registers,
}

#[inline(always)]
pub(crate) fn with_top<R>(borrower: impl FnOnce(Position<'_>) -> R) -> R {
    with_registers(
        #[inline(always)]
        |registers| borrower(Position { level: registers.top_level.get(), registers }),
    )
}

/// Runs `work` beneath no task. With `window_open` false, every poll in it takes the slow path.
#[inline(always)]
pub(crate) fn restart<R>(window_open: bool, work: impl FnOnce() -> R) -> R {
    let base = if window_open { &OPEN_BASE } else { &FULL_BASE };
    with_top(
        #[inline(always)]
        |top| top.enter(base, work),
    )
}

impl<'a> Position<'a> {
    #[inline(always)]
    pub(crate) fn registers(self) -> &'a Registers {
        self.registers
    }

    #[inline(always)]
    fn level(&self) -> &Level {
        // SAFETY: see the module's rule.
        unsafe { self.level.as_ref() }
    }

    #[inline(always)]
    pub(crate) fn depth(self) -> usize {
        self.level().depth
    }

    #[inline(always)]
    fn is_driver(self) -> bool {
        self.depth() == DRIVER
    }

    /// The driver, if the task here is one.
    ///
    /// # Safety
    ///
    /// `D` is the type that was given to [`Self::drive`].
    #[inline(always)]
    pub(crate) unsafe fn driver<D>(self) -> Option<&'a D> {
        // SAFETY: only `drive` links a level of this depth, by a pointer to its whole
        // `DriverLevel`.
        self.is_driver().then(|| unsafe { &self.level.cast::<DriverLevel<D>>().as_ref().driver })
    }

    /// [`Frames::visit`], if the task here is a driver.
    pub(super) fn visit_frames(self, limit: usize, visit: &mut dyn FnMut(NameFn)) -> usize {
        if !self.is_driver() {
            return 0;
        }
        // SAFETY: as in `driver`, and every `DriverLevel` starts with the same fields.
        unsafe { (self.level.cast::<DriverLevel<()>>().as_ref().visit)(self, limit, visit) }
    }

    /// The task here and the position above it, or `None` at the base.
    pub(super) fn step_out(self) -> Option<(NameFn, Self)> {
        self.level().outer.map(|outer| (*self.level().name, Self { level: outer, ..self }))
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
        let level = Level { depth, outer: Some(self.level), name };
        self.enter(&level, poll)
    }

    /// Like [`Self::nest`], for a task that drives a chain. The `driver` is built in place.
    #[inline(always)]
    pub(crate) fn drive<D: Frames, R>(
        self,
        name: &'static NameFn,
        driver: impl FnOnce() -> D,
        poll: impl FnOnce(&D) -> R,
    ) -> R {
        let level = Level { depth: DRIVER, outer: Some(self.level), name };
        let visit = |position: Position<'_>, limit, visit: &mut dyn FnMut(NameFn)| {
            // SAFETY: this is called only for a position that has the level below.
            unsafe { position.driver::<D>() }.map_or(0, |driver| driver.visit(limit, visit))
        };
        let this = DriverLevel { level, visit, driver: driver() };
        self.enter(
            &this,
            #[inline(always)]
            || poll(&this.driver),
        )
    }

    #[inline(always)]
    fn enter<R>(self, level: &impl StartsWithLevel, work: impl FnOnce() -> R) -> R {
        self.registers.top_level.set(NonNull::from_ref(level).cast());
        let _leave = Leave(self.level);
        work()
    }
}

/// Puts the top back. Finding the registers again is cheaper than keeping them across a poll.
struct Leave(NonNull<Level>);

impl Drop for Leave {
    #[inline(always)]
    fn drop(&mut self) {
        with_registers(|registers| registers.top_level.set(self.0));
    }
}
