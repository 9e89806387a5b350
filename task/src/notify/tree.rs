//! What the trees of jobs and of tokens have in common.

use std::borrow::Borrow;

use slab::Slab;

/// A list of children that empties keeps room for this many.
const KEPT_CAPACITY: usize = 1024;

/// Gives back the memory of a spike, once the last child has gone.
pub(crate) fn shrink_if_empty<T>(children: &mut Slab<T>) {
    if children.is_empty() && children.capacity() > KEPT_CAPACITY {
        *children = Slab::new();
    }
}

/// Flags a whole tree, and only then notifies anybody, so that whoever hears of it finds every flag
/// set. It uses no recursion.
///
/// `flag` is called for `root` and for each descendant that it adds to its second argument. What it
/// returns is passed to `notify` in the same order, which has parents before their children.
pub(crate) fn flag_then_notify<N, D: Borrow<N>, L>(
    root: &N,
    flag: impl Fn(&N, &mut Vec<D>) -> Option<L>,
    notify: impl FnMut(L),
) {
    let (mut unvisited, mut listeners) = (Vec::new(), Vec::new());
    let first = flag(root, &mut unvisited);
    while let Some(descendant) = unvisited.pop() {
        listeners.extend(flag(descendant.borrow(), &mut unvisited));
    }
    first.into_iter().chain(listeners).for_each(notify);
}
