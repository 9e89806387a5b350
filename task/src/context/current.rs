//! The context in force on this thread.
//!
//! # Ownership
//!
//! `CURRENT` points at the context lent to the innermost [`enter`] on this stack, which puts the
//! previous pointer back before its borrow ends. So it is valid for any call made from there.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

#[cfg(feature = "tracing")]
use super::span::with_current_span;
use super::values::{Element, TaskContext};
use crate::failure::contain;
use crate::sync::per_thread;

static EMPTY: TaskContext = TaskContext::new();

per_thread! {
    static CURRENT: Cell<*const TaskContext> = Cell::new(&raw const EMPTY);
}

/// Tells live contexts apart. Clones share theirs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ContextId(usize);

impl TaskContext {
    /// The context of the running task. Outside any task it is empty.
    #[inline]
    pub fn current() -> Self {
        with_current(Self::clone)
    }

    /// Lends the running task's value of type `V` to `read`, with no reference counting.
    ///
    /// ```
    /// use cotask::{TaskContext, TaskExt, blocking_wait};
    ///
    /// let read = async { TaskContext::read(|limit: &u32| *limit) };
    /// assert_eq!(blocking_wait(read.with_value(5_u32)), Some(5));
    /// ```
    #[inline]
    pub fn read<V: 'static, R>(read: impl FnOnce(&V) -> R) -> Option<R> {
        with_current(|context| {
            let value = ptr::from_ref(context.find::<V>()?.value()).cast::<V>();
            // SAFETY: an element's key is the type of its value.
            Some(read(unsafe { &*value }))
        })
    }

    /// Puts the current context's elements beneath this one's.
    #[inline]
    pub(super) fn inherit(&mut self) {
        with_current(|current| {
            if !current.is_empty() {
                *self = current.plus(self);
            }
        });
    }

    #[inline]
    pub(super) fn id(&self) -> ContextId {
        ContextId(self.0.as_ref().map_or(0, |elements| Arc::as_ptr(elements).addr()))
    }
}

#[inline]
fn with_current<R>(read: impl FnOnce(&TaskContext) -> R) -> R {
    // SAFETY: see the module's rule; the reference does not outlive this call.
    read(unsafe { &*CURRENT.with(Cell::get) })
}

/// Where the current context is. While a call is under way, another place means another context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ContextPlace(usize);

#[inline(always)]
pub(crate) fn place() -> ContextPlace {
    ContextPlace(CURRENT.with(Cell::get).addr())
}

/// What work must carry if it is to run outside the present call.
#[inline]
pub(crate) fn capture() -> TaskContext {
    with_current(|context| with_current_span(context).unwrap_or_else(|| context.clone()))
}

/// [`capture`], unless that would give the context at `known`.
pub(crate) fn capture_if_changed(known: ContextPlace) -> Option<TaskContext> {
    with_current(|context| {
        with_current_span(context).or_else(|| (place() != known).then(|| context.clone()))
    })
}

/// Whether [`capture_if_changed`] is sure to give nothing.
#[inline(always)]
pub(crate) fn is_unchanged(known: ContextPlace) -> bool {
    #[cfg(feature = "tracing")]
    if super::span::is_tracing() {
        return false;
    }
    place() == known
}

#[cfg(not(feature = "tracing"))]
#[inline]
fn with_current_span(_: &TaskContext) -> Option<TaskContext> {
    None
}

/// Runs `work` with `context` in force.
#[inline]
pub(crate) fn enter<R>(context: &TaskContext, work: impl FnOnce() -> R) -> R {
    with_current(|outer| {
        let _entered = (outer.id() != context.id()).then(|| Entered::new(context, outer));
        work()
    })
}

struct Entered<'a> {
    inner: &'a TaskContext,
    outer: &'a TaskContext,
}

impl<'a> Entered<'a> {
    fn new(inner: &'a TaskContext, outer: &'a TaskContext) -> Self {
        CURRENT.with(|current| current.set(inner));
        let entered = Self { inner, outer };
        entered.interceptors().for_each(|interceptor| contain(|| interceptor.enter()));
        entered
    }

    fn interceptors(&self) -> impl DoubleEndedIterator<Item = &Arc<dyn super::Interceptor>> {
        self.inner.elements().iter().filter_map(|element: &Element| {
            element.interceptor.as_ref().filter(|_| !self.outer.contains(element))
        })
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.interceptors().rev().for_each(|interceptor| contain(|| interceptor.exit()));
        CURRENT.with(|current| current.set(self.outer));
    }
}
