//! Polls recursion through direct awaits in bounded stack, and resumes it in constant time.
//!
//! A task is a [`Handle`] to a [frame](crate::frame). Nearly always, an await polls that frame on
//! the spot, as it would a boxed future. A *direct* await, which `#[task]` has shown to be all that
//! its parent waits for, differs in two ways:
//!
//! - When its child answers `Pending`, it *links* the child beneath the parent. The nearest handle
//!   above that is not awaited directly, the *root*, gathers such links into a [`chain`]. From then
//!   on it polls the innermost frame, and each parent only when its child has ended.
//! - At the end of the thread's window it links the child without polling it, and answers
//!   `Pending`. The stack unwinds to the root, whose [`driver`] goes on from there at once.
//!
//! Between a direct await and its root stands only the code that the compiler writes for `.await`,
//! so nothing can observe either. Any other await at the end of the window opens a new one, on a
//! stack that grows as needed. A chain shares its root's waker, and no waker points at a frame.
//!
//! # Ownership
//!
//! 1. A handle owns its frame. Only the handle frees it.
//! 2. A frame is linked only by a direct await, whose handle lies inside the current frame.
//! 3. While a frame is linked, its handle is out of reach, and the frame belongs to the chain: its
//!    parent is neither polled nor dropped, and no code can name the handle.
//! 4. A chain belongs to the handle of its root, and is touched only within a poll or the drop of
//!    that handle. The drop ends each frame's future, innermost first.
//! 5. New links wait in a thread-local while `Pending` travels up to the root, which takes them.
//!    No user code runs meanwhile.
//!
//! # Borrowing and `mem::forget`
//!
//! By rule 4, a linked frame is touched only on behalf of a live root. It remains to show that what
//! the frame *borrows* is then alive. Pinning does not promise that: it keeps a forgotten handle's
//! memory in place, not the things that the handle borrowed.
//!
//! But the handle of a linked frame is the operand of an `.await` in a body that is its parent's
//! whole future. That operand is a temporary which no code can name, let alone forget, so the
//! borrow checker keeps its borrows alive for as long as the parent is suspended there. What the
//! parent itself borrows is alive by the same argument one level up, and at the root because its
//! handle is being used. If the root is forgotten, the chain leaks and is never touched again.
//!
//! The handle is also part of its parent's future, so a chain that holds a local task is beneath a
//! root that cannot leave its thread.
#![allow(unsafe_code)]

mod chain;
mod direct;
mod dispatch;
mod driver;
mod handle;
mod limit;
mod links;
mod overflow;
mod relay;

pub use direct::{AnyOperand, DirectAwait, Linkable, Operand};
pub(crate) use handle::Handle;
pub use limit::WithStackLimit;
