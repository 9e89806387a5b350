//! The loop that polls a chain of frames one at a time.

use std::cell::Cell;
use std::mem;
use std::task::{Context, Waker};

use super::chain::Chain;
use super::desk::{Desk, Terms};
use super::raw::{Frame, Out, State};
use crate::context::{self, TaskContext};
use crate::failure::{Exception, catch};
use crate::registers::{with_registers, with_replaced};
use crate::stack;
use crate::trail::{self, NameFn, Position, Spy, Usage};

/// How often a poll goes straight back to a parent whose declined child has ended. With no limit, a
/// loop that yields through a clone of its waker would never return to its executor.
const MAX_SHORT_CUTS: u8 = 32;

/// One poll of a chain.
pub(super) struct Driver<'a> {
    desk: Desk,
    spy: Spy<'a>,
    /// A frame is given a second look only if the chain is at least this long.
    second_look_from: Cell<usize>,
    short_cuts: Cell<u8>,
}

/// Why a run of frames in one context stopped.
enum Pause {
    RootEnded,
    Suspended,
    /// The innermost frame has changed, and perhaps the context with it.
    Continue,
    /// The frame that brought the context has ended.
    ContextLeft,
}

/// What the innermost frame needs next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Due {
    Poll,
    /// It is the root, has just answered `Pending`, and may have made an offer.
    Descent,
}

/// What becomes of a parent whose offer is declined.
#[derive(PartialEq, Eq)]
enum Parent {
    Waits,
    IsPolledAgain,
}

impl Driver<'_> {
    /// Polls `root` and its chain, and returns whether `root` ended. Its output or its panic then
    /// stays in the frame.
    ///
    /// # Safety
    ///
    /// As for [`Frame::poll`], and `root` is `Started` or `Driving`.
    #[inline(always)]
    pub(super) unsafe fn drive(root: Frame, top: Position<'_>, waker: &Waker) -> bool {
        // SAFETY: passed on from the caller.
        unsafe {
            Self::with(root, Chain::take(root), top, waker, |driver, cx| driver.run(Due::Poll, cx))
        }
    }

    /// [`Self::drive`] for a root that has no chain, followed by [`Frame::deliver`] if it ends. One
    /// that ends at once never reaches the loop.
    ///
    /// # Safety
    ///
    /// As for [`Frame::poll`], and `root` is `Started`.
    #[inline(always)]
    pub(super) unsafe fn start(root: Frame, top: Position<'_>, waker: &Waker, out: Out) -> bool {
        // SAFETY: passed on from the caller. The root is the innermost frame.
        Self::with(
            root,
            Chain::new(root),
            top,
            waker,
            #[inline(always)]
            |driver, cx| unsafe {
                match catch(|| root.poll(cx, Some(out))) {
                    Ok(ended) => ended || (driver.run(Due::Descent, cx) && root.deliver(out)),
                    Err(panic) => {
                        root.clear();
                        panic.rethrow()
                    }
                }
            },
        )
    }

    /// Has `run` poll `chain`, and leaves that with `root` unless `run` says that it has ended.
    #[inline(always)]
    fn with(
        root: Frame,
        chain: Chain,
        top: Position<'_>,
        waker: &Waker,
        run: impl FnOnce(&Driver<'_>, &mut Context<'_>) -> bool,
    ) -> bool {
        let registers = top.registers();
        let driver = || Driver {
            desk: Desk::new(chain, registers),
            spy: Spy::new(waker, registers),
            second_look_from: Cell::new(0),
            short_cuts: Cell::new(0),
        };
        top.drive(
            root.name(),
            driver,
            #[inline(always)]
            |driver| {
                driver.desk.spy.set(driver.spy.id());
                let ended = driver.spy.nest(
                    registers,
                    #[inline(always)]
                    |waker| run(driver, &mut Context::from_waker(waker)),
                );
                if !ended {
                    driver.desk.chain.store(root);
                }
                ended
            },
        )
    }

    /// The desk of the driver at `top`, if there is one.
    #[inline(always)]
    pub(super) fn desk_at<'t>(top: Position<'t>) -> Option<&'t Desk> {
        // SAFETY: `Self::with` is the only caller of `Position::drive`.
        unsafe { top.driver::<Driver<'_>>() }.map(|driver| &driver.desk)
    }

    /// # Safety
    ///
    /// As for [`Self::drive`].
    #[inline(never)]
    unsafe fn run(&self, mut due: Due, cx: &mut Context<'_>) -> bool {
        loop {
            let change = self.desk.chain.context_change();
            let context_owner = change.as_ref().map(|(frame, _)| *frame);
            // SAFETY: passed on from the caller.
            let paused = catch(|| unsafe {
                match change {
                    Some((owner, context)) => self.run_in(owner, context, cx),
                    None => self.run_frames(due, None, cx),
                }
            });
            // SAFETY: only the innermost frame's poll, or a wake on its behalf, unwinds.
            match paused.unwrap_or_else(|panic| unsafe { self.fail(panic, context_owner) }) {
                Pause::RootEnded => return true,
                Pause::Suspended => return false,
                Pause::ContextLeft => self.desk.chain.pop_context(),
                Pause::Continue => {}
            }
            due = Due::Poll;
        }
    }

    /// Runs `owner` and the frames beneath it in their context.
    ///
    /// # Safety
    ///
    /// As for [`Self::drive`].
    #[inline(never)]
    unsafe fn run_in(&self, owner: Frame, context: TaskContext, cx: &mut Context<'_>) -> Pause {
        // SAFETY: passed on from the caller.
        let run = || unsafe { self.run_frames(Due::Poll, Some(owner), cx) };
        context::enter(&context, || {
            with_replaced(&self.desk.context, with_registers(context::current_entry), run)
        })
    }

    /// The hot loop.
    ///
    /// # Safety
    ///
    /// As for [`Self::drive`].
    #[inline(always)]
    unsafe fn run_frames(
        &self,
        due: Due,
        context_owner: Option<Frame>,
        cx: &mut Context<'_>,
    ) -> Pause {
        let Desk { chain, expects_leaf, .. } = &self.desk;
        let mut frame = chain.innermost();
        let mut parent = frame.parent();
        expects_leaf.set(false);
        // SAFETY: here and below, the frame is the innermost.
        let mut has_ended = due == Due::Poll && unsafe { self.poll(frame, cx) };
        let mut is_leaf = false;
        loop {
            while has_ended {
                let Some(above) = parent else { return Pause::RootEnded };
                chain.ascend_to(above);
                if context_owner == Some(frame) {
                    return Pause::ContextLeft;
                }
                (frame, parent) = (above, above.parent());
                expects_leaf.set(mem::take(&mut is_leaf));
                // SAFETY: as above.
                has_ended = unsafe { self.poll(frame, cx) };
            }

            let Some((child, terms)) = self.desk.offered() else {
                trail::record_here();
                return Pause::Suspended;
            };
            if self.spy.usage() != Usage::Unused {
                // SAFETY: the child is on offer, and its parent's poll is over.
                has_ended = unsafe {
                    if self.earns_second_look(terms) {
                        self.look_again(frame, cx)
                    } else if self.decline(child, terms) == Parent::IsPolledAgain {
                        self.poll(frame, cx)
                    } else {
                        return Pause::Suspended;
                    }
                };
                continue;
            }
            chain.link(frame, child);
            (frame, parent) = (child, Some(frame));
            match terms {
                Terms::Plain => {
                    // SAFETY: as above.
                    has_ended = unsafe { self.poll(frame, cx) };
                    is_leaf = has_ended;
                }
                Terms::OwnContext => {
                    chain.push_context(child, chain.take_offered_context());
                    return Pause::Continue;
                }
                Terms::Begun => self.spy.note(self.desk.replay()),
            }
        }
    }

    /// Gives whether `frame` ended. Each use is a call of its own, for the branch predictor.
    ///
    /// # Safety
    ///
    /// `frame` is the innermost.
    #[inline(always)]
    unsafe fn poll(&self, frame: Frame, cx: &mut Context<'_>) -> bool {
        self.desk.clear();
        self.spy.reset();
        // SAFETY: the frame is the root or is linked, so it is ours (rule 5), and the module's docs
        // show that its borrows are alive.
        unsafe { frame.poll(cx, None) }
    }

    /// A future that registered and then was ready is gone by a second poll. Each second look is
    /// deeper than the last, or a loop around a yield would never return to its executor.
    #[cold]
    fn earns_second_look(&self, terms: Terms) -> bool {
        terms != Terms::Begun
            && self.spy.usage() == Usage::Cloned
            && self.desk.chain.length() >= self.second_look_from.get()
    }

    /// [`Self::poll`], with the child still on offer: it is owed a start even if this poll passes
    /// it over.
    ///
    /// # Safety
    ///
    /// As for [`Self::poll`].
    #[cold]
    unsafe fn look_again(&self, frame: Frame, cx: &mut Context<'_>) -> bool {
        self.second_look_from.set(self.desk.chain.length() + 1);
        self.spy.reset();
        with_replaced(&self.desk.awaits_renewal, true, || {
            // SAFETY: as in `poll`.
            let has_ended = unsafe { frame.poll(cx, None) };
            if self.desk.awaits_renewal.get() {
                // The parent waits for something other than that child.
                self.spy.note(Usage::Awaited);
            }
            has_ended
        })
    }

    /// Deals with an offer from a parent that may wait for something else as well.
    ///
    /// # Safety
    ///
    /// `child` is on offer from the innermost frame.
    #[cold]
    unsafe fn decline(&self, child: Frame, terms: Terms) -> Parent {
        // From now on its handle polls it.
        child.set_state(State::Started);
        let context = match terms {
            Terms::Begun if !self.desk.has_begun_child_offered() => return Parent::Waits,
            Terms::Plain | Terms::Begun => TaskContext::current(),
            Terms::OwnContext => self.desk.chain.take_offered_context(),
        };
        // It has answered `Pending`, so it is owed a start, or else its own child is.
        let waker = self.spy.real();
        // SAFETY: the parent is suspended throughout, just as if the child were linked.
        let start = |top: Position<'_>| unsafe {
            Self::with(child, Chain::new(child), top, waker, |driver, cx| {
                if terms != Terms::Begun {
                    return driver.run(Due::Poll, cx);
                }
                driver.desk.take_over_first_poll(&self.desk);
                driver.spy.note(driver.desk.replay());
                driver.run(Due::Descent, cx)
            })
        };
        if stack::ensure(|| context::enter(&context, || trail::with_top(start))) {
            // A wake walks everything above the parent, and a poll its other children. Either would
            // be quadratic if it were the long one at every level.
            if self.spy.usage() != Usage::Busy && self.short_cuts.get() < MAX_SHORT_CUTS {
                self.short_cuts.update(|taken| taken + 1);
                return Parent::IsPolledAgain;
            }
            waker.wake_by_ref();
        }
        Parent::Waits
    }

    /// Ends the innermost frame with its panic.
    ///
    /// # Safety
    ///
    /// The innermost frame's poll has just unwound.
    #[cold]
    unsafe fn fail(&self, panic: Exception, context_owner: Option<Frame>) -> Pause {
        let frame = self.desk.chain.innermost();
        let parent = frame.parent();
        // SAFETY: the frame is ours (rule 5), and is the end of the chain.
        unsafe { frame.clear() };
        frame.keep_panic(panic);
        let Some(parent) = parent else { return Pause::RootEnded };
        self.desk.chain.ascend_to(parent);
        if context_owner == Some(frame) { Pause::ContextLeft } else { Pause::Continue }
    }
}

impl trail::Frames for Driver<'_> {
    fn visit(&self, limit: usize, visit: &mut dyn FnMut(NameFn)) -> usize {
        self.desk.chain.visit(limit, visit)
    }
}
