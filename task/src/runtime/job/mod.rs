//! Jobs: the one mechanism beneath scopes, collects, timeouts, shields and hops.
//!
//! A *job* is anything that can be cancelled as a unit: a started task, or a [`Branch`] that is
//! polled in place. Each runs its body through a [`Stage`], and is an [`ActiveJob`] on the stack
//! for the length of each poll. It gets a [`Node`] in the tree only when something needs one.
//!
//! # Winding down
//!
//! A cancelled job drops its body, unless the body is awaiting work that must end first: a shield,
//! clean-up, a scope's children or a task on another executor. Such a future *holds* its job each
//! time that it answers `Pending` (see [`Hold`]), and a held branch holds the job above it.
//!
//! 1. The job cancels its subtree of nodes, which reaches the tasks that run elsewhere.
//! 2. While it is held, it goes on polling its body, and is *winding down*. So are the branches
//!    that this poll reaches, each on its own: one that is not held is dropped. The same goes for
//!    tasks in a foreign `join!` (see [`idle_task`]).
//! 3. A future whose work ends with a value or a panic gives it as usual. One whose work was
//!    cancelled [parks](super::park). Either way it stops holding.
//! 4. Once nothing holds it, the job drops its body.
//!
//! If the owner of unfinished work is dropped, the nearest job *adopts* that work (see [`Owned`]),
//! and waits for it after its own body has gone.
//!
//! No two nodes are ever locked at once, and nothing is dropped or woken under a lock.

mod active;
mod boundary;
mod branch;
mod cancel;
mod children;
mod hold;
mod host;
mod idle_task;
mod node;
mod owned;
mod progress;
mod reference;
mod root;
mod stage;
mod state;
mod tree;
mod trigger;

pub(crate) use active::{Above, ActiveJob, NodeSlot};
pub(crate) use boundary::Boundary;
pub(crate) use branch::Branch;
pub(crate) use hold::{Hold, hold_for_child};
pub(crate) use idle_task::wind_down_task;
pub(crate) use node::{ChildKind, Node};
pub(crate) use owned::Owned;
pub(crate) use reference::NodeRef;
pub(crate) use root::{Home, ThreadHome};
pub(crate) use stage::Stage;
pub use state::JobState;
pub(crate) use state::Outcome;
pub(crate) use trigger::{Siblings, Signal, Trigger};
