//! The tree of jobs: the one mechanism beneath scopes, collects, timeouts, shields and hops.
//!
//! A *job* is anything that can be cancelled as a unit. It is a started task (a cell), or a
//! [`Boundary`] that is polled in place. Either one runs its body through a [`Stage`], and gets a
//! [`Node`] in the tree only when something beneath it needs one.
//!
//! Cancelling a job stops its body from being polled, and in the end drops it. Some work beneath
//! the body must end first, and so must be reachable without polling the body: tasks on other
//! executors, a scope's children, and *guards*, which are shields and clean-up. All of it is
//! `'static` and hangs in the tree. A cancelled job *winds down* in these steps:
//!
//! 1. It flags every node beneath it, and cancels their cells.
//! 2. It *claims* what its body used to poll. A guard's future moves to the executor. A boundary's
//!    node is closed, and ends when its own children have.
//! 3. It waits for its children to end.
//! 4. If one of them ended with a result for the body, it polls the body again and starts over, so
//!    that the result is not lost. Otherwise it drops the body.
//!
//! When the [`Owned`] handle of a node is dropped early, the same first two steps apply to that
//! node, and the nearest enclosing job adopts it.
//!
//! No two nodes are ever locked at once, and nothing is dropped or woken under a lock.

mod boundary;
mod node;
mod owned;
mod stage;
mod state;
mod tree;
mod wind_down;

pub(crate) use boundary::{Boundary, Lineage};
pub(crate) use node::{GuardedWork, Node};
pub(crate) use owned::Owned;
pub(crate) use stage::{Moment, Stage};
pub use state::JobState;
pub(crate) use state::Outcome;
