//! Frames, and the trampoline that polls them in constant stack.
//!
//! A task is a [`Handle`] to a pooled *frame* that holds its future. The top [`WINDOW`] levels of
//! tasks are polled inline, like boxed futures. The next becomes a *driver*. A child beneath it
//! does not usually run when first polled: it *offers* its frame and answers `Pending`. The driver
//! *links* it into its chain, polls it, and polls the parent again when it has ended. So the stack
//! stays flat, and a wake reaches the innermost frame without passing through those between. A
//! child that is likely to be short is begun in place instead, and offered only if it suspends: see
//! [`desk`].
//!
//! Skipping a parent is right only if it waits for nothing but that child. The driver checks this
//! by lending the frame a [`Spy`](crate::trail::Spy) for a waker: a future that waits must clone or
//! wake it. A parent that did (in a `select!`, say) stays the end of the chain, and its child is
//! polled through it, on a stack that grows as needed. The same goes for any child that cannot be
//! offered. Hence the whole chain shares its root's waker, and no waker ever points at a frame.
//!
//! # Ownership
//!
//! 1. A handle owns its frame. Only the handle frees it.
//! 2. A frame is offered or begun only if its handle lies inside the innermost frame of the chain.
//!    The handle is pinned there, so only that parent's code, or code that borrows from it, can
//!    reach it.
//! 3. While the parent's poll lasts, its code may poll or drop the handle, on any thread that it
//!    has lent the handle to. Either withdraws the offer, through an atomic that is read only after
//!    that poll. An offer lasts beyond the poll only if the driver at once polls the same parent
//!    again. The offer that a begun frame made is remembered, and is made anew only if that frame's
//!    own was never withdrawn: each withdrawal empties the slot, and each new offer rewrites the
//!    terms.
//! 4. While a frame is linked, its handle is out of reach, and the frame belongs to the chain. A
//!    begun frame is linked within a poll of its handle, which holds that. Otherwise its parent is
//!    neither polled nor dropped, and nothing that borrows from the parent runs but that frame and
//!    those beneath it, which either borrow nothing or have a handle that no code can name.
//! 5. A chain belongs to the handle of its root, and is touched only within a poll or the drop of
//!    that handle. The drop ends each frame's future, innermost first.
//!
//! # Borrowing and `mem::forget`
//!
//! By rule 5, a linked frame is touched only on behalf of a live root. It remains to show that what
//! the frame *borrows* is then alive. Pinning does not promise that: it keeps a forgotten handle's
//! memory in place, not the things the handle borrowed. So a frame is linked in two cases only.
//!
//! - Its handle is a [`Task`](crate::Task), which borrows nothing.
//! - Its handle is the operand of an `.await` written directly in the body of a `#[task]` function.
//!   That body is a frame's whole future, and by rule 2 it is the parent. The operand is a
//!   temporary that no code can name, let alone forget, so the borrow checker keeps its borrows
//!   alive for as long as the parent is suspended there. What the parent itself borrows is alive by
//!   the same argument, one level up, and at the root because its handle is being used.
//!
//! Any other borrowing frame is polled only through its own handle, as a boxed future would be. If
//! that handle is forgotten, the frame and its chain leak and are never touched again.
//!
//! # What is assumed of other unsafe code
//!
//! Safe Rust and `std` keep to both of these, but the language does not promise them.
//!
//! - Nothing polls or drops a task that is pinned in a suspended future, except through that
//!   future. A container that published its pinned contents to other threads would break rule 4.
//! - Polls on one thread nest. A stackful coroutine that is suspended in the middle of a poll would
//!   leave this crate's thread-locals pointing into its stack, as it would any scoped thread-local.
//!
//! [`WINDOW`]: crate::trail::WINDOW
#![allow(unsafe_code)]

mod chain;
mod desk;
mod direct;
mod dispatch;
mod driver;
mod handle;
mod raw;

pub use direct::{AnyOperand, Certified, DirectAwait, Operand};
pub(crate) use handle::Handle;
