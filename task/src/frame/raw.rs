//! The layout of a frame, and the operations that depend on its future's type.

use std::any::type_name;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Context, Poll};

use super::chain::Chain;
use crate::failure::{Exception, contain};
use crate::memory;
use crate::sync::atomic::AtomicPtr;
use crate::sync::atomic::Ordering::Relaxed;
use crate::trail::{NameFn, Position};

/// Where a driver receives an offer.
pub(super) type OfferSlot = AtomicPtr<Header>;
/// Room for a frame's output. Writing there frees the frame.
pub(super) type Out = NonNull<()>;

#[derive(Clone, Copy)]
pub(super) enum State {
    /// Holds a future that has never been polled, or one whose handle is just withdrawing it.
    Fresh,
    /// Holds a future that is polled through its handle.
    Started,
    /// Holds a future that is on offer to a driver.
    Offered(NonNull<OfferSlot>),
    /// Holds a future that is in a chain, beneath this parent.
    Linked(Frame),
    /// Holds a future that is the root of this suspended chain.
    Driving(NonNull<Chain>),
    /// Holds the output.
    Done,
    /// Holds nothing, and owns this boxed panic.
    Failed(NonNull<Exception>),
    Empty,
}

pub(super) struct Header {
    vtable: &'static VTable,
    state: Cell<State>,
}

#[repr(C)]
struct VTable {
    name: NameFn,
    size: usize,
    poll: unsafe fn(Frame, &mut Context<'_>, Option<Out>) -> bool,
    take_output: unsafe fn(Frame, Out),
    drop_future: unsafe fn(Frame),
    drop_output: unsafe fn(Frame),
    free: unsafe fn(Frame),
}

#[repr(C)]
struct Typed<F: Future> {
    header: Header,
    slot: Slot<F>,
}

#[repr(C)]
union Slot<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<F::Output>,
}

/// A pointer to a frame. The module's rules say who may use it; those who may can trust the header.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Frame(pub(super) NonNull<Header>);

impl Frame {
    #[inline(always)]
    pub(super) fn new<F: Future>(future: F) -> Self {
        let frame = memory::place(|| Typed {
            header: Header { vtable: &Typed::<F>::VTABLE, state: Cell::new(State::Fresh) },
            slot: Slot { future: ManuallyDrop::new(future) },
        });
        Self(frame.cast())
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: a `Frame` is used only by the owner of a frame that has not been freed.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub(super) fn state(self) -> State {
        self.header().state.get()
    }

    #[inline(always)]
    pub(super) fn set_state(self, state: State) {
        self.header().state.set(state);
    }

    #[inline(always)]
    pub(super) fn name(self) -> &'static NameFn {
        &self.header().vtable.name
    }

    #[inline(always)]
    pub(super) fn contains(self, address: usize) -> bool {
        address.wrapping_sub(self.0.addr().get()) < self.header().vtable.size
    }

    #[inline(always)]
    pub(super) fn parent(self) -> Option<Self> {
        match self.state() {
            State::Linked(parent) => Some(parent),
            _ => None,
        }
    }

    /// Takes the frame back from the driver that it is on offer to, if any.
    #[inline]
    pub(super) fn withdraw(self) {
        if let State::Offered(slot) = self.state() {
            // SAFETY: rule 3: the parent's poll is not over, so its driver is alive.
            unsafe { slot.as_ref() }.store(ptr::null_mut(), Relaxed);
            self.set_state(State::Fresh);
        }
    }

    /// Keeps `panic` in an empty frame, in the place of an output.
    pub(super) fn keep_panic(self, panic: Exception) {
        self.set_state(State::Failed(NonNull::from_mut(Box::leak(Box::new(panic)))));
    }

    pub(super) fn take_panic(self) -> Option<Exception> {
        let State::Failed(panic) = self.state() else { return None };
        self.set_state(State::Empty);
        // SAFETY: `keep_panic` leaked this box, and the state no longer points to it.
        Some(*unsafe { Box::from_raw(panic.as_ptr()) })
    }

    /// Polls the future and returns whether it ended. If so it is dropped, and its output goes to
    /// `out`, or stays in the frame if there is none. After a panic the frame is still allocated.
    ///
    /// # Safety
    ///
    /// The frame holds a future whose borrows are alive, and `out` has room for its output.
    #[inline(always)]
    pub(super) unsafe fn poll(self, cx: &mut Context<'_>, out: Option<Out>) -> bool {
        // SAFETY: the vtable is this frame's own; the rest is passed on from the caller.
        unsafe { (self.header().vtable.poll)(self, cx, out) }
    }

    /// [`Self::poll`], as the task at `depth` in the window.
    ///
    /// # Safety
    ///
    /// As for [`Self::poll`].
    #[inline(always)]
    pub(super) unsafe fn poll_inline(
        self,
        outer: Position<'_>,
        depth: usize,
        cx: &mut Context<'_>,
        out: Out,
    ) -> bool {
        let VTable { name, poll, .. } = self.header().vtable;
        // SAFETY: the vtable is this frame's own; the rest is passed on from the caller.
        outer.nest(depth, name, || unsafe { poll(self, cx, Some(out)) })
    }

    /// # Safety
    ///
    /// The frame is `Done`, and `out` has room for its output.
    #[inline(always)]
    pub(super) unsafe fn take_output(self, out: Out) {
        // SAFETY: the vtable is this frame's own; the rest is passed on from the caller.
        unsafe { (self.header().vtable.take_output)(self, out) }
    }

    /// Moves the output of a frame that has ended to `out` and returns true, or rethrows its panic.
    ///
    /// # Safety
    ///
    /// `out` has room for its output.
    pub(super) unsafe fn deliver(self, out: Out) -> bool {
        if !matches!(self.state(), State::Done) {
            self.take_panic().expect("a task was polled after it had panicked").rethrow();
        }
        // SAFETY: the state was just checked.
        unsafe { self.take_output(out) };
        true
    }

    /// Drops what the frame holds. A panic in that goes to the failure hook.
    ///
    /// # Safety
    ///
    /// Its borrows are alive, it is not on offer, and no frame is linked beneath it.
    pub(super) unsafe fn clear(self) {
        let vtable = self.header().vtable;
        drop(self.take_panic());
        // SAFETY: the state says what the frame holds, and is reset so that this happens once.
        contain(|| unsafe {
            match self.header().state.replace(State::Empty) {
                State::Empty => {}
                State::Done => (vtable.drop_output)(self),
                _ => (vtable.drop_future)(self),
            }
        });
    }

    /// # Safety
    ///
    /// The frame is `Empty`, and is never used again.
    pub(super) unsafe fn free(self) {
        // SAFETY: the vtable is this frame's own; the rest is passed on from the caller.
        unsafe { (self.header().vtable.free)(self) }
    }
}

/// Each of these requires a frame of this type, and what its namesake on [`Frame`] requires.
impl<F: Future> Typed<F> {
    const VTABLE: VTable = VTable {
        name: type_name::<F>,
        size: size_of::<Self>(),
        poll: Self::poll,
        take_output: Self::take_output,
        drop_future: Self::drop_slot::<F>,
        drop_output: Self::drop_slot::<F::Output>,
        free: Self::free,
    };

    /// Points at the slot, as the future or as the output.
    #[inline(always)]
    unsafe fn slot<T>(frame: Frame) -> *mut T {
        // SAFETY: the frame is a `Self`.
        unsafe { (&raw mut (*frame.0.cast::<Self>().as_ptr()).slot).cast() }
    }

    unsafe fn poll(frame: Frame, cx: &mut Context<'_>, out: Option<Out>) -> bool {
        // SAFETY: the slot holds the future, which stays there until it is dropped there.
        unsafe {
            let future = Self::slot::<F>(frame);
            let Poll::Ready(output) = Pin::new_unchecked(&mut *future).poll(cx) else {
                return false;
            };
            contain(|| future.drop_in_place());
            if let Some(out) = out {
                out.cast().write(output);
                Self::free(frame);
            } else {
                Self::slot::<F::Output>(frame).write(output);
                frame.set_state(State::Done);
            }
        }
        true
    }

    unsafe fn take_output(frame: Frame, out: Out) {
        // SAFETY: the slot holds the output, which moves out just before the frame is freed.
        unsafe {
            Self::slot::<F::Output>(frame).copy_to_nonoverlapping(out.cast().as_ptr(), 1);
            Self::free(frame);
        }
    }

    unsafe fn drop_slot<T>(frame: Frame) {
        // SAFETY: the slot holds a `T`.
        unsafe { Self::slot::<T>(frame).drop_in_place() }
    }

    #[inline(always)]
    unsafe fn free(frame: Frame) {
        // SAFETY: `Frame::new` placed a `Self` there.
        unsafe { memory::release(frame.0.cast::<Self>()) }
    }
}
