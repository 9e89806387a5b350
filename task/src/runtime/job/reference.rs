//! Counted references to a node, which lives in pooled memory.
//!
//! Every child of a scope and every hop makes a node. An `Arc` would cost each a call to the
//! allocator, a weak count, and an atomic write for references that no other thread can see yet.
//!
//! # Ownership
//!
//! 1. A node exists only in a block from [`NodeRef::new`], and is never lent mutably as a whole. So
//!    any `&Node` is borrowed from some counted reference, and can make another.
//! 2. The last reference drops the node, and releases the block.
#![allow(unsafe_code)]

use std::borrow::Borrow;
use std::ops::Deref;
use std::ptr::NonNull;

use super::node::{Links, Node};
use super::state::State;
use crate::memory;
use crate::sync::global::atomic::AtomicUsize;
use crate::sync::global::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// Owns one count of a node. References to the same node are equal.
#[derive(PartialEq, Eq)]
pub(crate) struct NodeRef(NonNull<Node>);

/// The part of a node that its references keep. Only [`NodeRef::new`] makes one.
pub(super) struct Count {
    references: AtomicUsize,
    /// Unlike a pointer that is made from a `&Node`, this one may free the block.
    block: NonNull<Node>,
}

// SAFETY: `block` is only ever made into a `NodeRef`.
unsafe impl Send for Count {}
// SAFETY: as above.
unsafe impl Sync for Count {}
// SAFETY: it shares a node as an `Arc` would, and has the same bounds.
unsafe impl Send for NodeRef where Node: Send + Sync {}
// SAFETY: as above.
unsafe impl Sync for NodeRef where Node: Send + Sync {}

impl NodeRef {
    #[inline(always)]
    pub(super) fn new(make: impl FnOnce(Count) -> Node) -> Self {
        let block = memory::reserve::<Node>();
        // SAFETY: the block is ours, and fits a node.
        unsafe { block.write(make(Count { references: AtomicUsize::new(1), block })) };
        Self(block)
    }

    /// Lets `prepare` change a new node with no lock, and then makes its second reference.
    ///
    /// # Panics
    ///
    /// If this is not the only reference.
    #[inline]
    pub(super) fn share_first(&mut self, prepare: impl FnOnce(&State, &mut Links)) -> Self {
        assert!(self.is_unique(), "the node is new");
        // SAFETY: any other borrow of the node would be from this reference (rule 1).
        let node = unsafe { self.0.as_mut() };
        prepare(&node.state, node.links.get_mut());
        *node.count.references.get_mut() = 2;
        Self(self.0)
    }

    #[inline]
    pub(crate) fn as_ptr(&self) -> *mut Node {
        self.0.as_ptr()
    }

    /// # Safety
    ///
    /// `node` is [`Self::as_ptr`] of a reference that was forgotten, whose count the caller gives up.
    #[inline]
    pub(crate) unsafe fn from_raw(node: NonNull<Node>) -> Self {
        Self(node)
    }

    #[inline]
    fn is_unique(&self) -> bool {
        self.count.references.load(Acquire) == 1
    }

    #[inline(never)]
    fn free(&mut self) {
        // SAFETY: rule 2: the caller is the destructor of the last reference.
        unsafe {
            self.0.drop_in_place();
            memory::release(self.0);
        }
    }
}

impl Node {
    #[inline]
    pub(crate) fn share(&self) -> NodeRef {
        // Like `Arc`: forgotten references must not wrap the count round.
        if self.count.references.fetch_add(1, Relaxed) > usize::MAX / 2 {
            std::process::abort();
        }
        NodeRef(self.count.block)
    }
}

impl Deref for NodeRef {
    type Target = Node;

    #[inline]
    fn deref(&self) -> &Node {
        // SAFETY: our count keeps the node alive.
        unsafe { self.0.as_ref() }
    }
}

impl Borrow<Node> for NodeRef {
    fn borrow(&self) -> &Node {
        self
    }
}

impl Clone for NodeRef {
    #[inline]
    fn clone(&self) -> Self {
        self.share()
    }
}

impl Drop for NodeRef {
    #[inline]
    fn drop(&mut self) {
        if self.is_unique() || self.count.references.fetch_sub(1, AcqRel) == 1 {
            self.free();
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::runtime::aborting::assert_aborts;

    #[test]
    fn a_count_that_could_wrap_round_aborts() {
        assert_aborts(|| {
            let node = Node::in_place();
            node.count.references.store(usize::MAX / 2 + 1, Relaxed);
            drop(node.share());
        });
    }
}
