//! How a child gets from its parent's poll to the driver.
//!
//! Usually it is offered, and its parent is polled again when it has ended. But after a child that
//! had no children of its own, the next is likely to have none either. That one is *begun* in
//! place, and is offered only if it suspends.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::task::{Context, Waker};

use super::chain::Chain;
use super::raw::{Frame, OfferSlot, Out, State};
use crate::context::{self, EntryId};
use crate::registers::{Registers, with_replaced};
use crate::runtime::preempt;
use crate::runtime::site::{self, SiteId};
use crate::stack;
use crate::sync::atomic::Ordering::Relaxed;
use crate::trail::{self, Spy, SpyId, Usage};

/// The side of a driver that the frames it polls can reach.
pub(super) struct Desk {
    pub(super) chain: Chain,
    /// The context that the innermost frame is polled in.
    pub(super) context: Cell<EntryId>,
    /// The spy that the innermost frame is polled with.
    pub(super) spy: Cell<SpyId>,
    /// Whether the innermost frame's next child is begun in place.
    pub(super) expects_leaf: Cell<bool>,
    /// Whether the offer is left from the parent's last poll, so that its handle may make it anew.
    pub(super) awaits_renewal: Cell<bool>,
    /// A child inside a scope or a timeout must be polled through it, so it is not offered.
    site: SiteId,
    offer: OfferSlot,
    terms: Cell<Terms>,
    first_poll: Cell<FirstPoll>,
}

/// What comes with a frame that is on offer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Terms {
    Plain,
    /// The chain holds a context for it, which differs from its parent's.
    OwnContext,
    /// It was begun in place and has suspended. The desk keeps its [`FirstPoll`].
    Begun,
}

/// What a child did in the poll that began it in place.
#[derive(Clone, Copy)]
struct FirstPoll {
    usage: Usage,
    /// The frame that it offered, which is `Fresh` again. That is out of reach while the child is
    /// itself on offer, since any use of the child's handle withdraws it.
    offered: Option<Frame>,
    terms: Terms,
}

impl Desk {
    #[inline(always)]
    pub(super) fn new(chain: Chain, registers: &Registers) -> Self {
        let first_poll = FirstPoll { usage: Usage::Unused, offered: None, terms: Terms::Plain };
        Self {
            chain,
            context: Cell::new(context::current_entry(registers)),
            spy: Cell::new(SpyId::NONE),
            expects_leaf: Cell::new(false),
            awaits_renewal: Cell::new(false),
            site: site::current_id(registers),
            offer: OfferSlot::new(ptr::null_mut()),
            terms: Cell::new(Terms::Plain),
            first_poll: Cell::new(first_poll),
        }
    }

    /// Whether it can take a fresh frame whose handle is at this address and has this waker.
    #[inline(always)]
    pub(super) fn is_open_to(&self, handle: usize, waker: &Waker, registers: &Registers) -> bool {
        self.chain.innermost().contains(handle)
            && self.spy.get().has_lent(waker)
            && self.site == site::current_id(registers)
            && self.offer.load(Relaxed).is_null()
    }

    /// Counts an await, if the child has its parent's context and no check for preemption is due.
    #[inline(always)]
    pub(super) fn admits_plainly(&self, registers: &Registers) -> bool {
        context::is_unchanged(registers, self.context.get()) && preempt::spend(registers, 1)
    }

    /// Takes the offer of a frame that the desk is open to, in whatever context it has.
    pub(super) fn receive_with_context(&self, frame: Frame) {
        self.expects_leaf.set(false);
        match context::capture_if_changed(self.context.get()) {
            None => self.receive(frame, Terms::Plain),
            Some(context) => {
                self.receive(frame, Terms::OwnContext);
                // Last, since dropping the context that this replaces runs user code.
                drop(self.chain.replace_offered_context(context));
            }
        }
    }

    /// Takes the offer of a frame that the desk is open to.
    #[inline(always)]
    pub(super) fn receive(&self, frame: Frame, terms: Terms) {
        self.terms.set(terms);
        self.offer.store(frame.0.as_ptr(), Relaxed);
        frame.set_state(State::Offered(NonNull::from_ref(&self.offer)));
    }

    /// Polls a child for the first time, and returns whether it ended. Otherwise it is on offer.
    ///
    /// # Safety
    ///
    /// As for [`Frame::poll`], and the desk is open to the child and has admitted it plainly.
    #[inline(never)]
    pub(super) unsafe fn begin(
        &self,
        child: Frame,
        registers: &Registers,
        waker: &Waker,
        out: Out,
    ) -> bool {
        // So its own children are offered, which keeps the stack flat.
        self.expects_leaf.set(false);
        let is_quiet = |spy: &&Spy<'_>| spy.usage() == Usage::Unused && stack::has_room(registers);
        let Some(parents) = Spy::behind(waker).filter(is_quiet) else {
            self.receive(child, Terms::Plain);
            return false;
        };
        // A spy of its own, since another thread may be using the parent's.
        let spy = parents.twin();
        let stay = Stay::begin(self, child);
        // SAFETY: passed on from the caller. If it ends it is freed, and `Stay::end` does not touch
        // it.
        let poll =
            |waker: &Waker| unsafe { child.poll(&mut Context::from_waker(waker), Some(out)) };
        let ended = with_replaced(&self.spy, spy.id(), || spy.lend(poll));
        if ended {
            stay.end();
        } else {
            stay.suspend(spy.usage());
        }
        ended
    }

    /// Forgets any offer, before a poll of the innermost frame.
    #[inline(always)]
    pub(super) fn clear(&self) {
        self.offer.store(ptr::null_mut(), Relaxed);
    }

    /// The frame that the last poll left on offer.
    #[inline(always)]
    pub(super) fn offered(&self) -> Option<(Frame, Terms)> {
        NonNull::new(self.offer.load(Relaxed)).map(|frame| (Frame(frame), self.terms.get()))
    }

    /// Withdraws the offer of `frame`, if it is left from the parent's last poll.
    pub(super) fn allow_renewal(&self, frame: Frame) {
        if self.offered().is_some_and(|(offered, _)| offered == frame) && self.awaits_renewal.take()
        {
            frame.withdraw();
        }
    }

    /// Whether the frame on offer as [`Terms::Begun`] made an offer of its own.
    pub(super) fn has_begun_child_offered(&self) -> bool {
        self.first_poll.get().offered.is_some()
    }

    /// Takes what `other` knows of a begun child that made an offer, and that is this chain's root.
    pub(super) fn take_over_first_poll(&self, other: &Self) {
        let first_poll = other.first_poll.get();
        if first_poll.terms == Terms::OwnContext {
            self.chain.replace_offered_context(other.chain.take_offered_context());
        }
        self.first_poll.set(first_poll);
    }

    /// Leaves the desk as a begun child's first poll did, and gives that poll's usage. The child is
    /// now the innermost frame.
    #[cold]
    pub(super) fn replay(&self) -> Usage {
        let FirstPoll { usage, offered, terms } = self.first_poll.get();
        self.clear();
        if let Some(frame) = offered {
            self.receive(frame, terms);
        }
        usage
    }
}

/// The time for which a child that is begun in place is the innermost frame. Its handle is out of
/// reach meanwhile, because it is being polled.
struct Stay<'a> {
    desk: &'a Desk,
    parent: Frame,
    child: Frame,
}

impl<'a> Stay<'a> {
    #[inline(always)]
    fn begin(desk: &'a Desk, child: Frame) -> Self {
        let parent = desk.chain.innermost();
        desk.chain.link(parent, child);
        Self { desk, parent, child }
    }

    /// The child has ended, and has been freed.
    #[inline(always)]
    fn end(self) {
        self.desk.expects_leaf.set(true);
        ManuallyDrop::new(self).leave();
    }

    #[inline(always)]
    fn suspend(self, usage: Usage) {
        let (desk, child) = (self.desk, self.child);
        let offered = desk.offered().map(|(frame, _)| frame);
        if offered.is_none() {
            trail::record_here();
        }
        desk.first_poll.set(FirstPoll { usage, offered, terms: desk.terms.get() });
        drop(self);
        desk.receive(child, Terms::Begun);
    }

    #[inline(always)]
    fn leave(&self) {
        self.desk.chain.ascend_to(self.parent);
        self.desk.clear();
    }
}

impl Drop for Stay<'_> {
    /// The child has suspended or panicked, and goes back to its handle.
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((offered, _)) = self.desk.offered() {
            offered.set_state(State::Fresh);
        }
        self.child.set_state(State::Started);
        self.leave();
    }
}
