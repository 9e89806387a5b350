//! A node that some future awaits.

use std::ops::Deref;
use std::ptr;
use std::sync::Arc;

use super::node::Standing;
use super::{ActiveJob, Node};
use crate::runtime::current;

/// Keeps a node under the job that polls its owner. If it is dropped before the node has ended, the
/// node is cancelled and the nearest enclosing job adopts it.
pub(crate) struct Owned {
    node: Arc<Node>,
    /// The address of its parent, which its link keeps alive, or 0.
    parent: usize,
}

impl Owned {
    /// `node` is in no tree.
    pub(crate) fn new(node: Arc<Node>, parent: Option<&Arc<Node>>) -> Self {
        let mut owned = Self { node, parent: 0 };
        if parent.is_some() {
            owned.move_to(parent);
        }
        owned
    }

    /// Whether its owner was last polled in `job`.
    pub(super) fn is_under(&self, job: Option<&ActiveJob<'_>>) -> bool {
        let address = |job: &ActiveJob<'_>| job.existing_node().map(ptr::from_ref);
        job.map_or(Some(ptr::null()), address).is_some_and(|node| node.addr() == self.parent)
    }

    /// Follows an owner that is polled in `job`, and may have been moved there since its last poll.
    pub(crate) fn follow(&mut self, job: Option<&ActiveJob<'_>>) {
        if !self.is_under(job) && !self.node.state.has_ended() {
            self.move_to(job.and_then(ActiveJob::node_for_child).as_ref());
        }
    }

    fn move_to(&mut self, parent: Option<&Arc<Node>>) {
        self.parent = parent.map_or(0, |parent| Arc::as_ptr(parent).addr());
        self.node.move_to(parent, Standing::Owned);
    }
}

impl Deref for Owned {
    type Target = Arc<Node>;

    #[inline]
    fn deref(&self) -> &Arc<Node> {
        &self.node
    }
}

impl Drop for Owned {
    #[inline(never)]
    fn drop(&mut self) {
        if !self.node.state.has_ended() {
            current::with_job(|job| self.node.abandon(job));
        }
        self.node.stop_hosting(current::home);
    }
}

impl Node {
    /// Cancels a node that has lost its owner, and has `adopter` wait for it. With no adopter, the
    /// job that it was under does.
    pub(crate) fn abandon(self: &Arc<Self>, adopter: Option<&ActiveJob<'_>>) {
        self.cancel();
        if self.runs_in_place() {
            self.close();
        }
        match adopter {
            _ if self.state.has_ended() => {}
            Some(job) => self.launch_under(&job.shared_node()),
            None => self.have_parent_wait(),
        }
    }
}
