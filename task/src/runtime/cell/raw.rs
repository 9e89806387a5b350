//! The layout of a cell, and what any of its owners can do with it.

use std::any::type_name;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Poll, Waker, ready};

use super::TaskRef;
use super::roster::Place;
use super::runnable::Runnable;
use super::state::{Cancel, HANDLE, LINKED, MUST_FINISH, State, Then};
use crate::context::TaskContext;
use crate::failure::{Exception, Try, contain};
use crate::frame::NameFn;
use crate::runtime::job::{ActiveJob, Home, Node, NodeRef, NodeSlot, Outcome, Stage, Trigger};
use crate::runtime::{Executor, ExecutorRef};
use crate::sync::UnsafeCell;
use crate::sync::atomic::AtomicPtr;
use crate::sync::atomic::Ordering::Relaxed;
use crate::{memory, stack};

pub(super) struct Header {
    pub(super) state: State,
    pub(super) vtable: &'static VTable,
    /// Absent in a promise.
    pub(super) executor: Option<ExecutorRef>,
    pub(super) context: UnsafeCell<TaskContext>,
    /// Null, or a [`NodeRef`] that the cell owns. It is set once.
    pub(super) node: AtomicPtr<Node>,
    pub(super) waiter: UnsafeCell<Option<Waker>>,
    pub(super) place: Place,
}

/// Each function requires that its caller own the stage (rules 2 and 3).
pub(super) struct VTable {
    pub(super) name: NameFn,
    pub(super) poll: unsafe fn(RawCell, &ActiveJob<'_>) -> Poll<Outcome>,
    /// Ends a seized stage with the `Try<T>` behind the pointer, or as cancelled if it is null.
    pub(super) resolve: unsafe fn(RawCell, *mut ()),
    /// Moves the result to the `Option<Try<T>>` behind the pointer, or drops it if that is null.
    pub(super) take_result: unsafe fn(RawCell, *mut ()),
    free: unsafe fn(RawCell),
}

#[repr(C)]
struct Typed<F: Future> {
    header: Header,
    stage: UnsafeCell<Stage<F>>,
}

/// A pointer to a cell, used only by one of its owners (rule 1).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RawCell(pub(super) NonNull<Header>);

// SAFETY: the future and its output are `Send`, and the module's rules keep their use exclusive.
unsafe impl Send for RawCell {}
// SAFETY: as above.
unsafe impl Sync for RawCell {}

impl RawCell {
    #[inline]
    pub(super) fn new<F>(future: F, executor: Option<ExecutorRef>, state: u64) -> Self
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let cell = memory::place(|| Typed {
            header: Header {
                state: State::new(state),
                vtable: &Typed::<F>::VTABLE,
                executor,
                context: UnsafeCell::new(TaskContext::new()),
                node: AtomicPtr::new(ptr::null_mut()),
                waiter: UnsafeCell::new(None),
                place: Place::default(),
            },
            stage: UnsafeCell::new(Stage::new(future)),
        });
        Self(cell.cast())
    }

    /// The caller must not use this after it has let go of the cell.
    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: an owner keeps the cell allocated.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(super) fn state(&self) -> &State {
        &self.header().state
    }

    #[inline]
    pub(super) fn executor(&self) -> &ExecutorRef {
        self.header().executor.as_ref().expect("a promise is never run")
    }

    /// # Safety
    ///
    /// The caller holds `share`, and does not use the cell again.
    #[inline]
    pub(super) unsafe fn release(self, share: u64) {
        // SAFETY: the verdict is fresh.
        unsafe { self.follow(self.state().release(share)) }
    }

    /// # Safety
    ///
    /// `then` is the verdict of the caller's last transition.
    #[inline]
    pub(super) unsafe fn follow(self, then: Then) {
        match then {
            Then::Nothing => {}
            // SAFETY: the verdict gave us `ACTIVE`.
            Then::Submit => unsafe { Runnable::from_raw(self) }.submit(),
            // SAFETY: the verdict says that there is no other owner.
            Then::Free => unsafe { (self.header().vtable.free)(self) },
        }
    }

    /// Like [`Self::follow`] for a caller that is still an owner, which keeps the executor alive.
    ///
    /// # Safety
    ///
    /// As for [`Self::follow`].
    #[inline]
    pub(super) unsafe fn submit_if(self, then: Then) {
        if then == Then::Submit {
            // SAFETY: the verdict gave us `ACTIVE`.
            self.executor().submit(unsafe { Runnable::from_raw(self) });
        }
    }

    /// Asks the task to stop. One that has not started ends here and now.
    pub(super) fn cancel(self) {
        self.request_stop(true, Node::cancel);
    }

    /// [`Self::cancel`] for a waker, which must drop nothing.
    pub(super) fn interrupt(self) {
        self.request_stop(false, Node::interrupt);
    }

    fn request_stop(self, may_seize: bool, stop_subtree: fn(&Node)) {
        match self.state().cancel(may_seize) {
            Cancel::Ignored => {}
            // SAFETY: rule 2: we seized the stage.
            Cancel::Seized => wake(unsafe {
                self.in_own_job(|| (self.header().vtable.resolve)(self, ptr::null_mut()));
                self.finish(Outcome::Cancelled, 0)
            }),
            Cancel::Flagged(then) => {
                self.existing_node().into_iter().for_each(stop_subtree);
                // SAFETY: the verdict is fresh, and the caller is an owner.
                unsafe { self.submit_if(then) };
            }
        }
    }

    /// Has the task's job adopt the clean-up that `drop_captures` leaves, if it has a node.
    fn in_own_job(self, drop_captures: impl FnOnce()) {
        let (Some(executor), Some(_)) = (&self.header().executor, self.existing_node()) else {
            return drop_captures();
        };
        let home = Home::Executor(executor, &self.header().vtable.name);
        let (trigger, unused) = (Trigger::Task(TaskRef(&self)), NodeSlot::new());
        ActiveJob::enter_root(&home, trigger, &unused, Waker::noop(), |job| {
            job.begin_dropping_body();
            drop_captures();
        });
    }

    /// [`Self::cancel`] on behalf of an executor, which spares whatever a shield is waiting for.
    pub(super) fn cancel_unless_shielded(self) {
        if !self.existing_node().is_some_and(|node| node.is_shielded()) {
            self.cancel();
        }
    }

    pub(super) fn must_finish(self) -> bool {
        self.state().load().has(MUST_FINISH)
    }

    /// Publishes the result, lets go of `share` if it is not 0, and returns the waker to wake.
    ///
    /// # Safety
    ///
    /// The caller owns the stage, which has ended with `outcome`, and holds `share`. If that is 0,
    /// it holds another share throughout, which is not `LINKED`.
    #[inline]
    pub(super) unsafe fn finish(self, outcome: Outcome, share: u64) -> Option<Waker> {
        // A handle or a stale waker may outlive the task by far, and must not keep its span open.
        // SAFETY: rule 5.
        drop(unsafe { self.replace_context(TaskContext::new()) });
        let before = self.state().finish(outcome, share)?;
        if !before.has(HANDLE) {
            // SAFETY: rule 3: there is no handle.
            unsafe { (self.header().vtable.take_result)(self, ptr::null_mut()) };
        }
        // SAFETY: rule 4: we set `DONE` over `WAITER`.
        let mut waiter =
            before.has_waiter().then(|| unsafe { self.replace_waiter(None) }).flatten();
        if before.has(LINKED) {
            // Wake the waiter before ending the node. That end may cause the last poll of the
            // waiter's job, which must find the waiter woken.
            wake(waiter.take());
            self.end_node(outcome);
        }
        if share != 0 {
            // SAFETY: passed on from the caller.
            unsafe { self.release(share) };
        }
        waiter
    }

    /// # Safety
    ///
    /// The caller owns the waiter slot (rule 4).
    #[inline]
    pub(super) unsafe fn replace_waiter(self, waker: Option<Waker>) -> Option<Waker> {
        // SAFETY: passed on from the caller.
        self.header().waiter.with_mut(|slot| unsafe { slot.replace(waker) })
    }

    /// # Safety
    ///
    /// The caller owns the stage (rule 5), and is not polling it.
    #[inline]
    pub(super) unsafe fn replace_context(self, context: TaskContext) -> TaskContext {
        // SAFETY: passed on from the caller.
        self.header().context.with_mut(|slot| unsafe { slot.replace(context) })
    }
}

/// Wakes a handle's waiter. It may be the head of a long chain of handles.
#[inline]
pub(super) fn wake(waiter: Option<Waker>) {
    if let Some(waker) = waiter {
        stack::ensure(|| contain(|| waker.wake()));
    }
}

impl<F: Future> Typed<F> {
    const VTABLE: VTable = VTable {
        name: type_name::<F>,
        poll: Self::poll,
        resolve: Self::resolve,
        take_result: Self::take_result,
        free: Self::free,
    };

    /// # Safety
    ///
    /// The cell is a `Self`, and the caller owns its stage.
    #[inline(always)]
    unsafe fn with_stage<R>(cell: RawCell, access: impl FnOnce(Pin<&mut Stage<F>>) -> R) -> R {
        // SAFETY: passed on from the caller. The stage stays where it is until it is dropped.
        unsafe {
            let stage = &(*cell.0.cast::<Self>().as_ptr()).stage;
            stage.with_mut(|stage| access(Pin::new_unchecked(&mut *stage)))
        }
    }

    unsafe fn poll(cell: RawCell, job: &ActiveJob<'_>) -> Poll<Outcome> {
        let poll = |mut stage: Pin<&mut Stage<F>>| {
            let result = ready!(stage.as_mut().poll(job, Trigger::Task(TaskRef(&cell))));
            let outcome = Outcome::of(&result);
            stage.keep_result(result);
            Poll::Ready(outcome)
        };
        // SAFETY: see `VTable`.
        unsafe { Self::with_stage(cell, poll) }
    }

    unsafe fn resolve(cell: RawCell, result: *mut ()) {
        // SAFETY: see `VTable`. The caller gives up the result.
        unsafe {
            let result = NonNull::new(result.cast::<Try<F::Output>>());
            let result = result.map_or(Err(Exception::cancelled()), |result| result.read());
            Self::with_stage(cell, |mut stage| {
                // The future may hold an unstarted cell, which holds another.
                stack::ensure(|| stage.as_mut().drop_body());
                stage.keep_result(result);
            });
        }
    }

    unsafe fn take_result(cell: RawCell, out: *mut ()) {
        // SAFETY: see `VTable`.
        let result = unsafe { Self::with_stage(cell, Stage::take_result) };
        match NonNull::new(out.cast::<Option<Try<F::Output>>>()) {
            // SAFETY: see `VTable`.
            Some(out) => unsafe { out.write(result) },
            None if result.is_some() => stack::ensure(|| contain(|| drop(result))),
            None => {}
        }
    }

    unsafe fn free(cell: RawCell) {
        // The state word has ordered every other owner before us.
        let node = cell.header().node.load(Relaxed);
        let typed = cell.0.cast::<Self>();
        // SAFETY: there is no other owner, and the cell owns `node`.
        unsafe {
            if let Some(node) = NonNull::new(node) {
                drop(NodeRef::from_raw(node));
            }
            contain(|| typed.drop_in_place());
            memory::release(typed);
        }
    }
}
