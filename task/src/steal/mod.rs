//! Lets idle workers of a pool take over part of a slice that another thread is working through.
//!
//! [`split`] puts a *record* on its stack, and links it into its thread's *deque*. The record offers
//! the items that the owner has not reached. A thief takes the upper half of the oldest offer, as a
//! *loan*, and splits that in turn. With no thief about, the owner uses plain loads and stores only.
//!
//! # Ownership
//!
//! 1. An item belongs to the thread that claimed it or has it on loan. The owner claims by raising
//!    the record's `next`, and a thief borrows by lowering its `end`.
//! 2. A thief looks at records only under the deque's lock, and after a *handshake*. It raises an
//!    alert, and then either sees the owner acknowledge that or runs a [heavy fence](fence). The
//!    owner looks for the alert after each claim, push and pop, behind a light fence. So either the
//!    thief sees the owner's store, or the owner sees the alert and waits for the lock.
//! 3. A record that a thief has seen is *listed*, and its owner takes it off the list under the
//!    lock. So a record is alive while it is listed, or can be reached after a handshake.
//! 4. `split` neither returns nor unwinds while a loan is out. So the record, the items and all that
//!    the owner's callers hold are alive throughout a loan. That needs no destructor of a future to
//!    run, so `mem::forget` cannot break it.
//!
//! # Waiting
//!
//! An owner that waits for a loan steals only from the threads that are running its loans, or loans
//! of theirs in turn. All that they offer descends from those loans: offers go oldest first, so a
//! thread has none left when it begins to wait. Unrelated work would tie up the owner's stack, and
//! could wait for its locks.

mod deque;
mod fence;
mod registry;
mod split;
mod wait;

pub use registry::{ForkRegistry, Thief};
pub use split::Loan;
pub(crate) use split::{is_enrolled, split};
pub(crate) use wait::end_recall;
