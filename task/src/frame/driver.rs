//! The loop that polls a chain of frames one at a time.

use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::task::{Context, Waker};

use super::chain::Chain;
use super::raw::{Frame, OfferSlot, Out, State};
use crate::context::{self, EntryId, TaskContext};
use crate::failure::{Exception, catch};
use crate::registers::{with_registers, with_replaced};
use crate::runtime::preempt;
use crate::runtime::site::{self, SiteId};
use crate::stack;
use crate::sync::atomic::Ordering::Relaxed;
use crate::trail::{self, NameFn, Position, Spy, Usage};

/// How often a poll goes straight back to a parent whose declined child has ended. With no limit, a
/// loop that yields through a clone of its waker would never return to its executor.
const MAX_SHORT_CUTS: u8 = 32;

/// One poll of a chain.
pub(super) struct Driver<'a> {
    chain: Chain,
    /// The context that the innermost frame is polled in.
    context: Cell<EntryId>,
    /// A child inside a scope or a timeout must be polled through it, so it is not offered.
    site: SiteId,
    spy: Spy<'a>,
    offer: OfferSlot,
    offer_changes_context: Cell<bool>,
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
            chain,
            context: Cell::new(context::current_entry(registers)),
            site: site::current_id(registers),
            spy: Spy::new(waker, registers),
            offer: OfferSlot::new(ptr::null_mut()),
            offer_changes_context: Cell::new(false),
            second_look_from: Cell::new(0),
            short_cuts: Cell::new(0),
        };
        top.drive(
            root.name(),
            driver,
            #[inline(always)]
            |driver| {
                let ended = driver.spy.lend(
                    registers,
                    #[inline(always)]
                    |waker| run(driver, &mut Context::from_waker(waker)),
                );
                if !ended {
                    driver.chain.store(root);
                }
                ended
            },
        )
    }

    /// Offers a fresh frame to the driver at `top`, if there is one and it can take the frame.
    /// `handle` is the address of the frame's handle.
    #[inline(always)]
    pub(super) fn offer(top: Position<'_>, frame: Frame, handle: usize, waker: &Waker) -> bool {
        let Some(driver) = Self::open_to(&top, handle, waker) else { return false };
        let context = context::capture_if_changed(driver.context.get());
        driver.receive(frame, context.is_some());
        if let Some(context) = context {
            driver.chain.replace_offered_context(context);
        }
        true
    }

    /// The usual case of [`Self::offer`], in which the child has its parent's context. It makes no
    /// call.
    #[inline(always)]
    pub(super) fn offer_plainly(
        top: Position<'_>,
        frame: Frame,
        handle: usize,
        waker: &Waker,
    ) -> bool {
        let driver = Self::open_to(&top, handle, waker).filter(|driver| {
            context::is_unchanged(top.registers(), driver.context.get())
                && preempt::spend(top.registers(), 1)
        });
        driver.map(|driver| driver.receive(frame, false)).is_some()
    }

    #[inline(always)]
    fn open_to<'t>(top: &'t Position<'_>, handle: usize, waker: &Waker) -> Option<&'t Driver<'t>> {
        // SAFETY: `Self::with` is the only caller of `Position::drive`.
        let driver = unsafe { top.driver::<Driver<'_>>()? };
        let is_open = driver.chain.innermost().contains(handle)
            && driver.spy.is(waker)
            && driver.site == site::current_id(top.registers())
            && driver.offer.load(Relaxed).is_null();
        is_open.then_some(driver)
    }

    #[inline(always)]
    fn receive(&self, frame: Frame, changes_context: bool) {
        self.offer_changes_context.set(changes_context);
        self.offer.store(frame.0.as_ptr(), Relaxed);
        frame.set_state(State::Offered(NonNull::from_ref(&self.offer)));
    }

    /// The context of the frame on offer, where it differs from its parent's.
    #[inline(always)]
    fn take_offered_context(&self) -> Option<TaskContext> {
        let take = || self.chain.replace_offered_context(TaskContext::new());
        self.offer_changes_context.get().then(take)
    }

    /// # Safety
    ///
    /// As for [`Self::drive`].
    #[inline(never)]
    unsafe fn run(&self, mut due: Due, cx: &mut Context<'_>) -> bool {
        loop {
            let change = self.chain.context_change();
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
                Pause::ContextLeft => self.chain.pop_context(),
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
            with_replaced(&self.context, with_registers(context::current_entry), run)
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
        // Gives whether the frame ended. Each use is a call of its own, for the branch predictor.
        let mut poll = |frame: Frame| {
            self.offer.store(ptr::null_mut(), Relaxed);
            self.spy.reset();
            // SAFETY: the frame is the root or is linked, so it is ours (rule 5), and the module's
            // docs show that its borrows are alive.
            unsafe { frame.poll(cx, None) }
        };
        let mut frame = self.chain.innermost();
        let mut parent = frame.parent();
        let mut has_ended = due == Due::Poll && poll(frame);
        loop {
            while has_ended {
                let Some(above) = parent else { return Pause::RootEnded };
                self.chain.ascend_to(above);
                if context_owner == Some(frame) {
                    return Pause::ContextLeft;
                }
                (frame, parent) = (above, above.parent());
                has_ended = poll(frame);
            }

            let Some(child) = NonNull::new(self.offer.load(Relaxed)).map(Frame) else {
                trail::record_here();
                return Pause::Suspended;
            };
            if self.spy.usage() != Usage::Unused {
                // SAFETY: the child is on offer, and its parent's poll is over.
                if unsafe { self.decline(child) } == Parent::Waits {
                    return Pause::Suspended;
                }
                has_ended = poll(frame);
                continue;
            }
            self.chain.link(frame, child);
            if let Some(context) = self.take_offered_context() {
                self.chain.push_context(child, context);
                return Pause::Continue;
            }
            (frame, parent) = (child, Some(frame));
            has_ended = poll(frame);
        }
    }

    /// Deals with an offer from a parent that may wait for something else as well.
    ///
    /// # Safety
    ///
    /// `child` is on offer from the innermost frame.
    #[cold]
    unsafe fn decline(&self, child: Frame) -> Parent {
        // A future that registered and then was ready is gone by a second poll. Each second look is
        // deeper than the last, or a loop around a yield would never return to its executor.
        let length = self.chain.length();
        if self.spy.usage() == Usage::Cloned && length >= self.second_look_from.get() {
            self.second_look_from.set(length + 1);
            child.set_state(State::Fresh);
            return Parent::IsPolledAgain;
        }
        // The child has answered `Pending`, so it is owed a start. From now on its handle polls it.
        child.set_state(State::Started);
        let context = self.take_offered_context().unwrap_or_else(TaskContext::current);
        let waker = self.spy.real();
        // SAFETY: the parent is suspended throughout, just as if the child were linked.
        let start = || trail::with_top(|top| unsafe { Driver::drive(child, top, waker) });
        if stack::ensure(|| context::enter(&context, start)) {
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
        let frame = self.chain.innermost();
        let parent = frame.parent();
        // SAFETY: the frame is ours (rule 5), and is the end of the chain.
        unsafe { frame.clear() };
        frame.keep_panic(panic);
        let Some(parent) = parent else { return Pause::RootEnded };
        self.chain.ascend_to(parent);
        if context_owner == Some(frame) { Pause::ContextLeft } else { Pause::Continue }
    }
}

impl trail::Frames for Driver<'_> {
    fn visit(&self, limit: usize, visit: &mut dyn FnMut(NameFn)) -> usize {
        self.chain.visit(limit, visit)
    }
}
