//! The layout of a frame, and the operations that depend on its future's type.
#![allow(unsafe_code)]

use std::any::type_name;
use std::cell::Cell;
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll};

use super::active::Activation;
use crate::failure::contain;
use crate::memory;

/// Gives the type name of a future.
pub(crate) type NameFn = fn() -> &'static str;

/// [`Header::held`] counts in these, which keeps the header to three words.
const UNIT: usize = 8;

/// What a frame holds, and who polls it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    /// A future that has never answered `Pending`.
    Fresh,
    /// A future that is polled through its handle.
    Started,
    /// A future that is in a chain.
    Linked,
    /// A future that is in a chain, and whose parent catches its panic.
    Catching,
    /// A future that is the root of a suspended chain, which is in the link.
    Root,
    /// The output.
    Done,
    /// Nothing, but for a panic in the link.
    Failed,
    /// Nothing, since a cancellation has dropped the future.
    Cancelled,
    Empty,
}

impl State {
    /// Whether it holds a future that its handle polls, with nothing linked above or beneath.
    #[inline(always)]
    pub(crate) fn is_unlinked(self) -> bool {
        matches!(self, Self::Fresh | Self::Started)
    }
}

struct Header {
    vtable: &'static VTable,
    /// The parent, while the frame is being polled or is in a chain. Otherwise see [`State`].
    link: Cell<MaybeUninit<NonNull<()>>>,
    /// The size of this frame and of all above it, as of its last poll.
    held: Cell<u32>,
    state: Cell<State>,
}

type PollFn<T> = unsafe fn(Frame, &mut Context<'_>) -> Poll<T>;
type TakeFn<T> = unsafe fn(Frame) -> Poll<T>;

struct VTable {
    name: NameFn,
    size: usize,
    /// A [`PollFn`]. It has the future's own result, so that a large output is not copied.
    poll: *const (),
    poll_in_place: unsafe fn(Frame, &mut Context<'_>) -> bool,
    /// A [`TakeFn`].
    take_output: *const (),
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

struct Base(Header);

// SAFETY: the base is never polled, so nothing writes to it.
unsafe impl Sync for Base {}

static BASE: Base =
    Base(Header::new(&VTable { size: 0, ..Typed::<std::future::Pending<()>>::VTABLE }));

impl Header {
    #[inline(always)]
    const fn new(vtable: &'static VTable) -> Self {
        let link = Cell::new(MaybeUninit::uninit());
        Self { vtable, link, held: Cell::new(0), state: Cell::new(State::Fresh) }
    }
}

/// A pointer to a frame. Every method requires that the frame has not been freed, and those that
/// change it require that the caller may use it, by the rules of the trampoline.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Frame(NonNull<Header>);

impl Frame {
    /// Stands above the outermost frame. It takes no memory, and has no parent.
    pub(super) const BASE: Self = Self(NonNull::from_ref(&BASE.0));

    /// Takes `future` by reference, since a debug build would copy it on the stack at each call.
    ///
    /// The caller gives the future up.
    #[inline(always)]
    pub(crate) unsafe fn new<F: Future>(future: &MaybeUninit<F>) -> Self {
        let frame = Self(memory::reserve::<Typed<F>>().cast());
        // SAFETY: the block is ours, and has room for both.
        unsafe {
            frame.0.write(Header::new(&Typed::<F>::VTABLE));
            Typed::<F>::slot::<F>(frame).copy_from_nonoverlapping(future.as_ptr(), 1);
        }
        frame
    }

    #[inline(always)]
    unsafe fn header(&self) -> &Header {
        // SAFETY: the frame has not been freed.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub(crate) unsafe fn state(self) -> State {
        // SAFETY: passed on from the caller.
        unsafe { self.header() }.state.get()
    }

    #[inline(always)]
    pub(crate) unsafe fn set_state(self, state: State) {
        // SAFETY: passed on from the caller.
        unsafe { self.header() }.state.set(state);
    }

    pub(crate) unsafe fn name(self) -> NameFn {
        // SAFETY: passed on from the caller.
        unsafe { self.header() }.vtable.name
    }

    /// The bytes of this frame and of all above it.
    #[inline]
    pub(crate) unsafe fn held(self) -> usize {
        // SAFETY: passed on from the caller.
        (unsafe { self.header() }.held.get() as usize).saturating_mul(UNIT)
    }

    #[inline(always)]
    pub(crate) unsafe fn contains(self, address: usize) -> bool {
        // SAFETY: passed on from the caller.
        address.wrapping_sub(self.0.addr().get()) < unsafe { self.header() }.vtable.size
    }

    /// The frame is being polled, or is in a chain.
    #[inline(always)]
    pub(crate) unsafe fn parent(self) -> Self {
        // SAFETY: passed on from the caller.
        Self(unsafe { self.link() })
    }

    /// Puts the frame, which is not being polled, beneath `parent`.
    #[inline(always)]
    pub(crate) unsafe fn set_parent(self, parent: Self) {
        // SAFETY: passed on from the caller.
        unsafe { self.attach(parent, self.header().vtable.size) }
    }

    /// [`Self::set_parent`], for a caller that knows the frame's size.
    #[inline(always)]
    pub(super) unsafe fn attach(self, parent: Self, size: usize) {
        // SAFETY: passed on from the caller.
        unsafe {
            self.set_link(parent.0);
            self.header().held.set(parent.header().held.get().wrapping_add((size / UNIT) as u32));
        }
    }

    /// The link was last set to a `T`.
    #[inline(always)]
    pub(crate) unsafe fn link<T>(self) -> NonNull<T> {
        // SAFETY: passed on from the caller.
        unsafe { self.header().link.get().assume_init().cast() }
    }

    #[inline(always)]
    pub(crate) unsafe fn set_link<T>(self, link: NonNull<T>) {
        // SAFETY: passed on from the caller.
        unsafe { self.header() }.link.set(MaybeUninit::new(link.cast()));
    }

    /// Polls the future beneath the current frame. If it ends, it is dropped and the frame is freed.
    /// After a panic the frame still holds it.
    ///
    /// The frame is `Fresh` or `Started`, and its future has live borrows and gives a `T`.
    #[inline(always)]
    pub(crate) unsafe fn poll<T>(self, cx: &mut Context<'_>) -> Poll<T> {
        // SAFETY: the vtable is this frame's own; the rest is passed on from the caller.
        unsafe { mem::transmute::<*const (), PollFn<T>>(self.header().vtable.poll)(self, cx) }
    }

    /// [`Self::poll`] for a frame that is in a chain. If it ends it is `Done`, and this is true.
    #[inline(always)]
    pub(crate) unsafe fn poll_in_place(self, cx: &mut Context<'_>) -> bool {
        // SAFETY: the vtable is this frame's own; the rest is passed on from the caller.
        unsafe { (self.header().vtable.poll_in_place)(self, cx) }
    }

    /// Frees a frame that is `Done` with a `T`, and gives that.
    #[inline(always)]
    pub(crate) unsafe fn take_output<T>(self) -> Poll<T> {
        // SAFETY: the vtable is this frame's own; the rest is passed on from the caller.
        unsafe { mem::transmute::<*const (), TakeFn<T>>(self.header().vtable.take_output)(self) }
    }

    /// Drops the future or the output. A panic in that goes to the failure hook.
    ///
    /// Their borrows are alive, and the link owns nothing.
    pub(crate) unsafe fn clear(self) {
        // SAFETY: the state says what the frame holds, and is reset so that this happens once.
        contain(|| unsafe {
            match self.header().state.replace(State::Empty) {
                State::Empty | State::Failed | State::Cancelled => {}
                State::Done => (self.header().vtable.drop_output)(self),
                _ => (self.header().vtable.drop_future)(self),
            }
        });
    }

    /// The frame is `Empty`, and is never used again.
    #[inline]
    pub(crate) unsafe fn free(self) {
        // SAFETY: the vtable is this frame's own; the rest is passed on from the caller.
        unsafe { (self.header().vtable.free)(self) }
    }
}

/// Each of these requires a frame of this type, and what its namesake on [`Frame`] requires.
impl<F: Future> Typed<F> {
    const VTABLE: VTable = VTable {
        name: type_name::<F>,
        size: size_of::<Self>(),
        poll: Self::poll as PollFn<F::Output> as *const (),
        poll_in_place: Self::poll_in_place,
        take_output: Self::take_output as TakeFn<F::Output> as *const (),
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

    /// The future's code is here once, for both ways to poll it.
    #[inline(never)]
    unsafe fn poll(frame: Frame, cx: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the slot holds the future, which stays there until it is dropped there.
        unsafe {
            let future = Self::slot::<F>(frame);
            let activation = Activation::begin(frame, size_of::<Self>());
            let polled = Pin::new_unchecked(&mut *future).poll(cx);
            Self::end_poll(frame, activation, matches!(polled, Poll::Ready(_)));
            polled
        }
    }

    /// The ABI says that it cannot unwind, which lets the output be written straight to the caller.
    #[inline(always)]
    unsafe extern "C" fn end_poll(frame: Frame, activation: Activation, has_ended: bool) {
        // SAFETY: the slot holds the future.
        unsafe {
            if has_ended {
                contain(|| Self::drop_slot::<F>(frame));
                drop(activation);
                if frame.state().is_unlinked() {
                    Self::free(frame);
                }
            } else if frame.state() == State::Fresh {
                frame.set_state(State::Started);
            }
        }
    }

    unsafe fn poll_in_place(frame: Frame, cx: &mut Context<'_>) -> bool {
        // SAFETY: a linked frame is not freed by its poll, which leaves the slot empty.
        unsafe {
            let Poll::Ready(output) = Self::poll(frame, cx) else { return false };
            Self::slot::<F::Output>(frame).write(output);
            frame.set_state(State::Done);
        }
        true
    }

    unsafe fn take_output(frame: Frame) -> Poll<F::Output> {
        // SAFETY: the slot holds the output, which moves out just before the frame is freed.
        unsafe {
            let output = Self::slot::<F::Output>(frame).read();
            Self::free(frame);
            Poll::Ready(output)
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
