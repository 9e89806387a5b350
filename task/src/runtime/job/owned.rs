//! A node that some future awaits.

use std::ops::Deref;
use std::ptr;

use super::{ActiveJob, ChildKind, Node, NodeRef};
use crate::runtime::current;

/// Keeps a node under the job that polls its owner. If it is dropped before the node has ended, the
/// node is cancelled and the nearest enclosing job adopts it.
pub(crate) struct Owned {
    node: NodeRef,
    /// The address of its parent, which its link keeps alive, or 0.
    parent: usize,
}

impl Owned {
    /// `node` is new, and this is the only reference to it.
    pub(crate) fn new(mut node: NodeRef, parent: Option<&Node>) -> Self {
        if let Some(parent) = parent {
            node.begin_under(parent, ChildKind::Owned);
        }
        Self::already_under(node, parent)
    }

    /// `node` has begun under `parent` as [`ChildKind::Owned`].
    #[inline]
    pub(crate) fn already_under(node: NodeRef, parent: Option<&Node>) -> Self {
        Self { node, parent: address_of(parent) }
    }

    /// Whether its owner was last polled in `job`.
    pub(super) fn is_under(&self, job: Option<&ActiveJob<'_>>) -> bool {
        let address = |job: &ActiveJob<'_>| job.existing_node().map(ptr::from_ref);
        job.map_or(Some(ptr::null()), address).is_some_and(|node| node.addr() == self.parent)
    }

    /// Follows an owner that is polled in `job`, and may have been moved there since its last poll.
    pub(crate) fn follow(&mut self, job: Option<&ActiveJob<'_>>) {
        if !self.is_under(job) && !self.node.state.has_ended() {
            let parent = job.and_then(ActiveJob::node_for_child);
            self.parent = address_of(parent);
            self.node.move_to(parent, ChildKind::Owned);
        }
    }
}

#[inline]
fn address_of(node: Option<&Node>) -> usize {
    node.map_or(0, |node| ptr::from_ref(node).addr())
}

impl Deref for Owned {
    type Target = Node;

    #[inline]
    fn deref(&self) -> &Node {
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
    pub(crate) fn abandon(&self, adopter: Option<&ActiveJob<'_>>) {
        self.cancel();
        if self.runs_in_place() {
            self.close();
        }
        match adopter {
            _ if self.state.has_ended() => {}
            Some(job) => self.move_to(Some(job.node()), ChildKind::Running),
            None => self.have_parent_wait(),
        }
    }
}
