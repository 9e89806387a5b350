//! A node that some future awaits.

use std::ops::Deref;
use std::sync::Arc;

use super::node::{CLOSED, ENDED, Node, OWNED};
use super::wind_down::claim;
use crate::runtime::site;

/// Keeps a node under the job that polls its owner. If it is dropped before the node has ended, the
/// node is cancelled and the nearest enclosing job adopts it.
pub(crate) struct Owned(Arc<Node>);

impl Owned {
    /// `node` is in no tree, and has not run.
    pub(crate) fn new(node: Arc<Node>, parent: Option<&Arc<Node>>) -> Self {
        node.set_first_flags(OWNED);
        if parent.is_some() {
            node.move_to(parent);
        }
        Self(node)
    }

    /// Puts `node` under the nearest enclosing job.
    pub(crate) fn here(node: Arc<Node>) -> Self {
        Self::new(node, site::current_node().as_ref())
    }

    /// Whether a job above has wound it down, or has begun to and then lost its owner.
    pub(super) fn is_spent(&self) -> bool {
        self.has(CLOSED | ENDED) || (self.is_cancelled() && !self.is_under_current_job())
    }
}

impl Deref for Owned {
    type Target = Arc<Node>;

    fn deref(&self) -> &Arc<Node> {
        &self.0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let mut links = self.0.links.lock();
        self.0.change_flags(&mut links, 0, OWNED);
        if self.has(ENDED) {
            return self.withdraw(links);
        }
        drop(links);
        self.abandon();
    }
}

impl Node {
    /// Follows an owner that has been moved to another job since its last poll.
    pub(crate) fn follow_owner(self: &Arc<Self>) {
        if !self.has(ENDED) && !self.is_under_current_job() {
            self.move_to(site::current_node().as_ref());
        }
    }

    /// Cancels a node that has lost its owner, and has the nearest enclosing job adopt it.
    pub(crate) fn abandon(self: &Arc<Self>) {
        claim(vec![self.clone()]);
        // With no job here, the one that it was under keeps it.
        if site::with_current(|site| site.is_some()) {
            self.follow_owner();
        }
    }
}
