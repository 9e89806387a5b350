//! What the lists of children of jobs and of tokens have in common.

use slab::Slab;

/// A list that empties keeps room for this many.
const KEPT_CAPACITY: usize = 1024;

/// Gives back the memory of a spike, once the last child has gone.
pub(crate) fn shrink_if_empty<T>(children: &mut Slab<T>) {
    if children.is_empty() && children.capacity() > KEPT_CAPACITY {
        *children = Slab::new();
    }
}
