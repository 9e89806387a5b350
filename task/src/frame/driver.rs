//! The loop that polls a chain of frames one at a time.

use std::cell::{Cell, RefCell};
use std::iter;
use std::ptr::{self, NonNull};
use std::task::{Context, Waker};

use super::raw::{Chain, Frame, OfferSlot, Out, State};
use crate::context::{self, ContextId, TaskContext};
use crate::failure::{Exception, catch, contain};
use crate::runtime::preempt;
use crate::runtime::site::{self, SiteId};
use crate::sync::atomic::Ordering::Relaxed;
use crate::trail::{self, NameFn, Position, Spy, Usage};
use crate::{memory, stack};

/// How often a poll goes straight back to a parent whose declined child has ended. With no limit, a
/// loop that yields through a clone of its waker would never return to its executor.
const MAX_SHORT_CUTS: u8 = 32;

/// One poll of a chain. It lives on the stack; between polls the root keeps a [`Chain`].
pub(super) struct Driver<'a> {
    innermost: Cell<Frame>,
    length: Cell<usize>,
    contexts: RefCell<Vec<(Frame, TaskContext)>>,
    /// The context that the innermost frame is polled in.
    context: Cell<ContextId>,
    /// A child inside a scope or a timeout must be polled through it, so it is not offered.
    site: SiteId,
    spy: Spy<'a>,
    offer: OfferSlot,
    offer_changes_context: Cell<bool>,
    offered_context: Cell<TaskContext>,
    /// A frame is given a second look only if the chain is at least this long.
    second_look_from: Cell<usize>,
    short_cuts: Cell<u8>,
}

/// Why a run of frames in one context stopped.
enum Pause {
    RootEnded,
    Suspended,
    ContextChanged,
}

impl Driver<'_> {
    /// Polls `root` and its chain, and returns whether `root` ended. With an `out` its panic
    /// unwinds from here. With none, the panic stays in the frame as an output would.
    ///
    /// # Safety
    ///
    /// As for [`Frame::poll`], and `root` is `Started` or `Driving`.
    pub(super) unsafe fn drive(root: Frame, waker: &Waker, out: Option<Out>) -> bool {
        // SAFETY: the caller may use `root`.
        let Chain { innermost, length, contexts } = unsafe { take_chain(root) };
        let driver = Driver {
            innermost: Cell::new(innermost),
            length: Cell::new(length),
            contexts: RefCell::new(contexts),
            context: Cell::new(context::current_id()),
            site: site::current_id(),
            spy: Spy::new(waker),
            offer: OfferSlot::new(ptr::null_mut()),
            offer_changes_context: Cell::new(false),
            offered_context: Cell::default(),
            second_look_from: Cell::new(0),
            short_cuts: Cell::new(0),
        };
        // SAFETY: passed on from the caller.
        let run = |waker: &Waker| unsafe { driver.run(&mut Context::from_waker(waker), out) };
        let ended = trail::with_top(|top| top.drive(root.name(), &driver, || driver.spy.lend(run)));
        if !ended && driver.length.get() > 0 {
            root.set_state(State::Driving(memory::place(|| Chain {
                innermost: driver.innermost.get(),
                length: driver.length.get(),
                contexts: driver.contexts.take(),
            })));
        }
        ended
    }

    /// Offers a fresh frame to the driver at `top`, if there is one and it can take the frame. `handle`
    /// is the address of the frame's handle.
    pub(super) fn offer(top: Position<'_>, frame: Frame, handle: usize, waker: &Waker) -> bool {
        let Some(driver) = Self::open_to(&top, handle, waker) else { return false };
        let context = context::capture();
        driver.receive(frame, context.id() != driver.context.get());
        driver.offered_context.set(context);
        true
    }

    /// The usual case of [`Self::offer`], in which the child has its parent's context. It makes no
    /// call, and so saves no registers.
    #[inline(never)]
    pub(super) fn offer_plainly(
        top: Position<'_>,
        frame: Frame,
        handle: usize,
        waker: &Waker,
    ) -> bool {
        let driver = Self::open_to(&top, handle, waker)
            .filter(|driver| context::is_unchanged(driver.context.get()) && preempt::spend());
        driver.map(|driver| driver.receive(frame, false)).is_some()
    }

    #[inline(always)]
    fn open_to<'t>(top: &'t Position<'_>, handle: usize, waker: &Waker) -> Option<&'t Driver<'t>> {
        // SAFETY: `Driver` is the only `Chain`.
        let driver = unsafe { &*ptr::from_ref(top.chain()?).cast::<Driver<'_>>() };
        let is_open = driver.innermost.get().contains(handle)
            && driver.spy.is(waker)
            && driver.site == site::current_id()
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
        self.offer_changes_context.get().then(|| self.offered_context.take())
    }

    /// # Safety
    ///
    /// As for [`Self::drive`].
    unsafe fn run(&self, cx: &mut Context<'_>, out: Option<Out>) -> bool {
        loop {
            let context = self.contexts.borrow().last().map(|(_, context)| context.clone());
            // SAFETY: passed on from the caller.
            let mut run = || unsafe { self.run_in_context(cx, out) };
            let paused = catch(|| match &context {
                Some(context) => context::enter(context, run),
                None => run(),
            });
            match paused {
                Ok(Pause::RootEnded) => return true,
                Ok(Pause::Suspended) => return false,
                Ok(Pause::ContextChanged) => {}
                Err(panic) => {
                    // SAFETY: only the innermost frame's poll, or a wake on its behalf, unwinds.
                    if unsafe { self.fail(panic, out) } {
                        return true;
                    }
                }
            }
            // This may be the last clone, whose values run user code when dropped.
            contain(|| drop(context));
        }
    }

    /// The hot loop.
    ///
    /// # Safety
    ///
    /// As for [`Self::drive`].
    #[inline(always)]
    unsafe fn run_in_context(&self, cx: &mut Context<'_>, out: Option<Out>) -> Pause {
        self.context.set(context::current_id());
        let context_owner = self.contexts.borrow().last().map(|(frame, _)| *frame);
        let mut frame = self.innermost.get();
        loop {
            let parent = frame.parent();
            self.spy.reset();
            self.offer.store(ptr::null_mut(), Relaxed);
            // SAFETY: the frame is the root or is linked, so it is ours (rule 5), and the module's
            // docs show that its borrows are alive. Only the root's output goes to `out`.
            if unsafe { frame.poll(cx, if parent.is_some() { None } else { out }) } {
                let Some(parent) = parent else {
                    return Pause::RootEnded;
                };
                self.ascend_to(parent);
                if context_owner == Some(frame) {
                    self.leave_context_of(frame);
                    return Pause::ContextChanged;
                }
                frame = parent;
                continue;
            }

            let Some(child) = NonNull::new(self.offer.load(Relaxed)).map(Frame) else {
                trail::record_here();
                return Pause::Suspended;
            };
            if self.spy.usage() != Usage::Unused {
                // SAFETY: the child is on offer, and its parent's poll is over.
                match unsafe { self.decline(child) } {
                    Some(pause) => return pause,
                    None => continue,
                }
            }
            child.set_state(State::Linked(frame));
            self.innermost.set(child);
            self.length.set(self.length.get() + 1);
            if let Some(context) = self.take_offered_context() {
                self.contexts.borrow_mut().push((child, context));
                return Pause::ContextChanged;
            }
            frame = child;
        }
    }

    #[inline(always)]
    fn ascend_to(&self, parent: Frame) {
        self.innermost.set(parent);
        self.length.set(self.length.get() - 1);
    }

    fn leave_context_of(&self, frame: Frame) {
        // `run` holds a clone, so no value is dropped under the borrow.
        self.contexts.borrow_mut().pop_if(|(owner, _)| *owner == frame);
    }

    /// Deals with an offer from a parent that may wait for something else as well. `None` asks for
    /// the parent to be polled again.
    ///
    /// # Safety
    ///
    /// `child` is on offer from the innermost frame.
    #[cold]
    unsafe fn decline(&self, child: Frame) -> Option<Pause> {
        // A future that registered and then was ready is gone by a second poll. Each second look is
        // deeper than the last, or a loop around a yield would never return to its executor.
        let length = self.length.get();
        if self.spy.usage() == Usage::Cloned && length >= self.second_look_from.get() {
            self.second_look_from.set(length + 1);
            child.set_state(State::Fresh);
            return None;
        }
        // The child has answered `Pending`, so it is owed a start. From now on its handle polls it.
        child.set_state(State::Started);
        let context = self.take_offered_context().unwrap_or_else(TaskContext::current);
        let waker = self.spy.real();
        // SAFETY: the parent is suspended throughout, just as if the child were linked.
        let start = || unsafe { Driver::drive(child, waker, None) };
        if stack::ensure(|| context::enter(&context, start)) {
            // A wake walks everything above the parent, and a poll its other children. Either would
            // be quadratic if it were the long one at every level.
            if self.spy.usage() != Usage::Busy && self.short_cuts.get() < MAX_SHORT_CUTS {
                self.short_cuts.update(|taken| taken + 1);
                return None;
            }
            waker.wake_by_ref();
        }
        Some(Pause::Suspended)
    }

    /// Ends the innermost frame with its panic, and returns whether that frame is the root.
    ///
    /// # Safety
    ///
    /// The innermost frame's poll has just unwound.
    #[cold]
    unsafe fn fail(&self, panic: Exception, out: Option<Out>) -> bool {
        let frame = self.innermost.get();
        let parent = frame.parent();
        // SAFETY: the frame is ours (rule 5), and is the end of the chain.
        unsafe { frame.clear() };
        let Some(parent) = parent else {
            if out.is_some() {
                panic.rethrow();
            }
            frame.set_state(failed(panic));
            return true;
        };
        frame.set_state(failed(panic));
        self.ascend_to(parent);
        self.leave_context_of(frame);
        false
    }
}

fn failed(panic: Exception) -> State {
    State::Failed(NonNull::from_mut(Box::leak(Box::new(panic))))
}

impl trail::Chain for Driver<'_> {
    fn visit(&self, limit: usize, visit: &mut dyn FnMut(NameFn)) -> usize {
        let visited = self.length.get().min(limit);
        let frames = iter::successors(Some(self.innermost.get()), |frame| frame.parent());
        frames.take(visited).for_each(|frame| visit(*frame.name()));
        self.length.get() - visited
    }
}

/// Takes a frame back from the driver that it is on offer to, if any.
#[inline]
pub(super) fn withdraw(frame: Frame) {
    if let State::Offered(slot) = frame.state() {
        // SAFETY: rule 3: the parent's poll is not over, so its driver is alive.
        unsafe { slot.as_ref() }.store(ptr::null_mut(), Relaxed);
        frame.set_state(State::Fresh);
    }
}

/// Resumes the panic that a frame ended with.
///
/// # Safety
///
/// The caller is the frame's handle.
#[cold]
pub(super) unsafe fn rethrow(frame: Frame) -> ! {
    let State::Failed(panic) = frame.state() else {
        unreachable!("the frame has failed");
    };
    frame.set_state(State::Empty);
    // SAFETY: `failed` leaked this box, and the state no longer points to it.
    unsafe { Box::from_raw(panic.as_ptr()) }.rethrow()
}

/// Drops the futures that are linked beneath `root`, innermost first. Each frame is then freed by
/// its handle, when its parent's future is dropped.
///
/// # Safety
///
/// The caller is the handle of `root`.
pub(super) unsafe fn dismantle_chain(root: Frame) {
    // SAFETY: rule 5: the chain is the caller's, and each frame is by then the end of it.
    unsafe {
        let Chain { innermost: mut frame, contexts, .. } = take_chain(root);
        while let Some(parent) = frame.parent() {
            frame.clear();
            frame = parent;
        }
        contain(|| drop(contexts));
    }
}

/// # Safety
///
/// The caller may use `root`.
#[inline]
unsafe fn take_chain(root: Frame) -> Chain {
    let State::Driving(stored) = root.state() else {
        return Chain { innermost: root, length: 0, contexts: Vec::new() };
    };
    root.set_state(State::Started);
    // SAFETY: `drive` placed the chain there, and the state no longer points to it.
    unsafe {
        let chain = stored.read();
        memory::release(stored);
        chain
    }
}
