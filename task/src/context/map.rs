//! A list as a map, with one element of each type. So a list is short enough to recurse over.

use std::any::TypeId;

use super::element::Element;
use super::list::List;

impl List {
    /// Folds over the elements, oldest first.
    pub(super) fn fold<A>(&self, initial: A, step: &mut impl FnMut(A, &Element) -> A) -> A {
        let Some((element, older)) = self.split() else { return initial };
        let folded = older.fold(initial, step);
        step(folded, element)
    }

    #[inline(always)]
    pub(super) fn with<V: 'static>(&self, value: V, erase: impl FnOnce(V) -> Element) -> Self {
        self.without(TypeId::of::<V>()).push(|| erase(value))
    }

    #[inline(always)]
    pub(super) fn without(&self, key: TypeId) -> Self {
        match self.find(key) {
            None => self.clone(),
            Some(_) => self.remove(&|element| element.key() == key),
        }
    }

    /// The elements of both. Those of `newer` win.
    #[inline]
    pub(super) fn plus(&self, newer: &Self) -> Self {
        if self.is(newer) {
            return self.clone();
        }
        let kept = self.remove(&|old| newer.find(old.key()).is_some());
        if kept.is_empty() {
            return newer.clone();
        }
        newer.fold(kept, &mut |older, element| older.push(|| element.clone()))
    }

    /// Shares the longest tail that loses no element.
    fn remove(&self, is_removed: &impl Fn(&Element) -> bool) -> Self {
        let Some((element, older)) = self.split() else { return Self::EMPTY };
        match older.remove(is_removed) {
            rest if is_removed(element) => rest,
            rest if rest.is(older) => self.clone(),
            rest => rest.push(|| element.clone()),
        }
    }
}
