//! The context as users see it.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use super::element::{Element, Interceptor};
use super::list::List;

/// An immutable set of values, one of each type, that children inherit.
///
/// A task sees the context of whoever awaited, started or launched it, on any executor and at any
/// depth. [`with_context`](crate::TaskExt::with_context) and
/// [`with_value`](crate::TaskExt::with_value) add to it for one child, and never affect a parent or
/// a sibling. Clones are cheap. A value is dropped with the last context that holds it, and a panic
/// in that goes to the [failure hook](crate::set_failure_hook).
///
/// ```
/// use cotask::{CpuThreadPool, Task, TaskContext, TaskExt, blocking_wait};
///
/// struct RequestId(u32);
///
/// let pool = CpuThreadPool::new(1);
/// let read = Task::new(async { TaskContext::current().get::<RequestId>().unwrap().0 });
/// assert_eq!(blocking_wait(read.schedule_on(&pool).with_value(RequestId(7))), 7);
/// ```
#[derive(Clone, Default)]
pub struct TaskContext(pub(super) List);

impl TaskContext {
    /// The empty context.
    pub const fn new() -> Self {
        Self(List::EMPTY)
    }

    /// This context with `value` in the place of any other of its type.
    #[inline]
    #[must_use]
    pub fn with<V: Send + Sync + 'static>(&self, value: V) -> Self {
        Self(self.0.with(Element::plain(value)))
    }

    /// Like [`with`](Self::with), for a value that also acts around each resumption.
    #[must_use]
    pub fn with_interceptor<V: Interceptor>(&self, value: V) -> Self {
        Self(self.0.with(Element::intercepting(value)))
    }

    /// The value of type `V`.
    #[inline]
    pub fn get<V: Send + Sync + 'static>(&self) -> Option<Arc<V>> {
        self.0.find(TypeId::of::<V>())?.share()
    }

    /// The elements of both. Where both have one of a type, `other`'s wins.
    #[inline]
    #[must_use]
    pub fn plus(&self, other: &Self) -> Self {
        Self(self.0.plus(&other.0))
    }

    /// This context without its value of type `V`.
    #[must_use]
    pub fn minus<V: 'static>(&self) -> Self {
        Self(self.0.without(TypeId::of::<V>()))
    }

    /// Folds over the values, oldest first.
    pub fn fold<A>(&self, initial: A, mut step: impl FnMut(A, &(dyn Any + Send + Sync)) -> A) -> A {
        self.0.fold(initial, &mut |folded, element| step(folded, element.value()))
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Debug for TaskContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = f.debug_set();
        self.0.fold(&mut names, &mut |names, element| names.entry(&element.name())).finish()
    }
}
