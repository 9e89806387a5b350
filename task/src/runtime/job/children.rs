//! The list of a node's children.

use slab::Slab;

use super::node::Child;
use crate::notify::tree::shrink_if_empty;

/// Most jobs have no more children than this at a time, and so allocate nothing for them.
const INLINE: usize = 2;

/// A slab whose first keys are stored in place.
#[derive(Default)]
pub(super) struct Children {
    first: [Option<Child>; INLINE],
    rest: Option<Box<Slab<Child>>>,
}

impl Children {
    /// Adds the child that `make` gives for its key, and returns that key.
    #[inline]
    pub(super) fn insert_with(&mut self, make: impl FnOnce(usize) -> Child) -> usize {
        if let Some(key) = self.first.iter().position(Option::is_none) {
            self.first[key] = Some(make(key));
            return key;
        }
        let entry = self.rest.get_or_insert_default().vacant_entry();
        let key = INLINE + entry.key();
        entry.insert(make(key));
        key
    }

    #[inline]
    pub(super) fn get_mut(&mut self, key: usize) -> Option<&mut Child> {
        match self.first.get_mut(key) {
            Some(slot) => slot.as_mut(),
            None => self.rest.as_mut()?.get_mut(key - INLINE),
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, key: usize) {
        if let Some(slot) = self.first.get_mut(key) {
            *slot = None;
        } else if let Some(rest) = &mut self.rest {
            rest.remove(key - INLINE);
            shrink_if_empty(rest);
        }
    }

    /// Whether it holds neither a child nor memory.
    #[inline]
    pub(super) fn is_bare(&self) -> bool {
        self.rest.is_none() && self.first.iter().all(Option::is_none)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Child> {
        let rest = self.rest.iter().flat_map(|rest| rest.iter());
        self.first.iter().flatten().chain(rest.map(|(_, child)| child))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Child> {
        let rest = self.rest.iter_mut().flat_map(|rest| rest.iter_mut());
        self.first.iter_mut().flatten().chain(rest.map(|(_, child)| child))
    }
}
