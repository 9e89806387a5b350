//! A list as a map, with one element of each type. That also keeps these recursions short.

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
            Some(_) => self.filter(&|element| element.key() != key),
        }
    }

    /// The elements of both. Those of `newer` win.
    #[inline]
    pub(super) fn plus(&self, newer: &Self) -> Self {
        if self.id() == newer.id() {
            return self.clone();
        }
        let kept = self.filter(&|old| newer.find(old.key()).is_none());
        if kept.is_empty() {
            return newer.clone();
        }
        newer.fold(kept, &mut |older, element| older.push(|| element.clone()))
    }

    /// Shares the longest tail that loses no element.
    fn filter(&self, is_kept: &impl Fn(&Element) -> bool) -> Self {
        match self.split() {
            None => Self::EMPTY,
            Some(_) if self.newest_first().all(is_kept) => self.clone(),
            Some((element, older)) if is_kept(element) => {
                older.filter(is_kept).push(|| element.clone())
            }
            Some((_, older)) => older.filter(is_kept),
        }
    }
}
