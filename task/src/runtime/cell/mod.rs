//! A started task: one pooled allocation that its handle, its wakers and its executor share.
//!
//! # Ownership
//!
//! The *stage* holds the task's future, and later its result. The *finisher* is whoever sets `DONE`.
//! All of this is decided by the bits of one atomic word, in [`state`].
//!
//! 1. A cell has these owners: its [`Runnable`] (`ACTIVE`), its [`JoinHandle`] (`HANDLE`), its
//!    node's [`CellLink`] (`LINKED`), and any number of counted [`CellRef`]s, which is what wakers
//!    are. The last to let go of a cell that is `DONE` frees it. One that is not done is never
//!    freed: if nothing could wake it any more, it is cancelled and submitted instead.
//! 2. Until `DONE`, the stage belongs to the `Runnable` if that set `STARTED`, and to whoever set
//!    `SEIZED` otherwise. Only one of those two bits is ever set.
//! 3. From `DONE`, the result belongs to the handle if there was one at that moment, and to the
//!    finisher otherwise.
//! 4. The waiter slot belongs to the handle while `WAITER` is clear. While it is set, the slot
//!    belongs to whoever sets `DONE`, and the handle cannot clear it after that.
//! 5. The context goes with the stage, and is dropped before `DONE`. The executor and the vtable
//!    never change.
//!
//! # Why no wake-up is lost
//!
//! Every wake is a read-modify-write of the word. If it finds no `Runnable` it makes one. If it
//! finds one, it sets `NOTIFIED`. A `Runnable` retires only by a read-modify-write that sees
//! `NOTIFIED` clear, and clears that bit only before a poll. So a poll follows every wake.
#![allow(unsafe_code)]

mod handle;
mod linking;
mod raw;
mod reference;
mod roster;
mod runnable;
mod state;

pub use handle::spawn_must_finish;
pub(crate) use handle::{JoinHandle, Resolver, Unstarted, adopt, unresolved};
pub(crate) use linking::{CancelFlag, TaskRef};
pub(crate) use reference::{CellLink, CellRef};
pub use roster::Roster;
pub(crate) use runnable::is_running_task_woken;
pub use runnable::{Next, Runnable, RunnableId};
