//! An immutable list of elements whose tails are shared. It has one element of each type, so it is
//! short enough to search and to recurse over.

use std::any::TypeId;
use std::sync::Arc;
use std::{iter, mem};

use super::element::Element;
use crate::failure::contain;
use crate::stack;

/// Elements, newest first.
#[derive(Clone, Default)]
pub(super) struct List(Option<Arc<Link>>);

struct Link {
    /// `None` only during the drop.
    element: Option<Element>,
    older: List,
    /// Whether this element or an older one is an interceptor.
    intercepts: bool,
}

impl List {
    pub(super) const EMPTY: Self = Self(None);

    /// Whether one is a clone of the other.
    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub(super) fn intercepts(&self) -> bool {
        self.0.as_ref().is_some_and(|link| link.intercepts)
    }

    #[inline]
    pub(super) fn newest_first(&self) -> impl Iterator<Item = &Element> {
        iter::successors(self.split(), |(_, older)| older.split()).map(|(element, _)| element)
    }

    /// Folds over the elements, oldest first.
    pub(super) fn fold<A>(&self, initial: A, step: &mut impl FnMut(A, &Element) -> A) -> A {
        let Some((element, older)) = self.split() else { return initial };
        let folded = older.fold(initial, step);
        step(folded, element)
    }

    #[inline]
    pub(super) fn find(&self, key: TypeId) -> Option<&Element> {
        let mut rest = self;
        loop {
            let (element, older) = rest.split()?;
            if element.key() == key {
                return Some(element);
            }
            rest = older;
        }
    }

    #[inline]
    pub(super) fn with(&self, element: Element) -> Self {
        self.without(element.key()).push(element)
    }

    #[inline]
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
        newer.fold(kept, &mut |older, element| older.push(element.clone()))
    }

    /// Shares the longest tail that loses no element.
    fn remove(&self, is_removed: &impl Fn(&Element) -> bool) -> Self {
        let Some((element, older)) = self.split() else { return Self::EMPTY };
        match older.remove(is_removed) {
            rest if is_removed(element) => rest,
            rest if rest.is(older) => self.clone(),
            rest => rest.push(element.clone()),
        }
    }

    #[inline]
    fn push(self, element: Element) -> Self {
        let intercepts = element.intercepts() || self.intercepts();
        Self(Some(Arc::new(Link { element: Some(element), older: self, intercepts })))
    }

    /// The newest element, and the others.
    #[inline]
    fn split(&self) -> Option<(&Element, &Self)> {
        let link = self.0.as_deref()?;
        Some((link.element.as_ref()?, &link.older))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // A value may hold the context before it, and so on without limit.
        stack::ensure(|| {
            drop(mem::take(&mut self.older));
            contain(|| self.element = None);
        });
    }
}
