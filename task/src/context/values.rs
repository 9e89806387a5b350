//! The context as an immutable map.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::sync::Arc;

use crate::stack;

/// An immutable set of values, one of each type, that children inherit.
///
/// A task sees the context of whoever awaited, started or launched it, on any executor and at any
/// depth. [`with_context`](crate::TaskExt::with_context) and
/// [`with_value`](crate::TaskExt::with_value) add to it for one child, and never affect a parent
/// or a sibling. Clones are cheap.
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
pub struct TaskContext(pub(super) Option<Arc<Elements>>);

/// A context element that acts around each resumption of the tasks that carry it, for instance to
/// set a thread-local or to time them. Add one with [`TaskContext::with_interceptor`].
///
/// The calls come in pairs, on the thread that polls. Interceptors are entered in the order in
/// which they were added and left in reverse, and one that is entered is not entered again for a
/// child. A panic in either call goes to the failure hook.
pub trait Interceptor: Send + Sync + 'static {
    /// Runs just before the task does.
    fn enter(&self);

    /// Runs when the task has suspended, ended or panicked.
    fn exit(&self);
}

pub(super) struct Elements(Vec<Element>);

#[derive(Clone)]
pub(super) struct Element {
    key: TypeId,
    name: &'static str,
    value: Arc<dyn Any + Send + Sync>,
    pub(super) interceptor: Option<Arc<dyn Interceptor>>,
}

impl TaskContext {
    /// The empty context.
    pub const fn new() -> Self {
        Self(None)
    }

    /// This context with `value` in the place of any other of its type.
    #[must_use]
    pub fn with<V: Send + Sync + 'static>(&self, value: V) -> Self {
        self.with_element(Element::new(Arc::new(value), None))
    }

    /// Like [`with`](Self::with), for a value that also acts around each resumption.
    #[must_use]
    pub fn with_interceptor<V: Interceptor>(&self, value: V) -> Self {
        let value = Arc::new(value);
        self.with_element(Element::new(value.clone(), Some(value)))
    }

    /// The value of type `V`.
    #[inline]
    pub fn get<V: Send + Sync + 'static>(&self) -> Option<Arc<V>> {
        self.find::<V>()?.value.clone().downcast().ok()
    }

    /// The elements of both. Where both have one of a type, `other`'s wins.
    #[must_use]
    pub fn plus(&self, other: &Self) -> Self {
        if other.is_empty() || self.id() == other.id() {
            self.clone()
        } else if self.is_empty() {
            other.clone()
        } else {
            let newer = other.elements();
            let older =
                self.elements().iter().filter(|old| newer.iter().all(|new| new.key != old.key));
            Self::from_elements(older.chain(newer).cloned().collect())
        }
    }

    /// This context without its value of type `V`.
    #[must_use]
    pub fn minus<V: 'static>(&self) -> Self {
        Self::from_elements(self.others(TypeId::of::<V>()).collect())
    }

    /// Folds over the values, oldest first.
    pub fn fold<A>(&self, initial: A, mut step: impl FnMut(A, &(dyn Any + Send + Sync)) -> A) -> A {
        self.elements().iter().fold(initial, |folded, element| step(folded, element.value()))
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub(super) fn elements(&self) -> &[Element] {
        self.0.as_ref().map_or(&[], |elements| &elements.0)
    }

    pub(super) fn contains(&self, element: &Element) -> bool {
        self.elements().iter().any(|own| Arc::ptr_eq(&own.value, &element.value))
    }

    #[inline]
    pub(super) fn find<V: 'static>(&self) -> Option<&Element> {
        self.elements().iter().find(|element| element.key == TypeId::of::<V>())
    }

    fn others(&self, key: TypeId) -> impl Iterator<Item = Element> {
        self.elements().iter().filter(move |element| element.key != key).cloned()
    }

    #[inline]
    fn with_element(&self, element: Element) -> Self {
        let mut elements = Vec::with_capacity(self.elements().len() + 1);
        elements.extend(self.others(element.key));
        elements.push(element);
        Self::from_elements(elements)
    }

    #[inline]
    fn from_elements(elements: Vec<Element>) -> Self {
        Self((!elements.is_empty()).then(|| Arc::new(Elements(elements))))
    }
}

impl Element {
    #[inline]
    pub(super) fn value(&self) -> &(dyn Any + Send + Sync) {
        &*self.value
    }

    fn new<V: Send + Sync + 'static>(
        value: Arc<V>,
        interceptor: Option<Arc<dyn Interceptor>>,
    ) -> Self {
        Self { key: TypeId::of::<V>(), name: type_name::<V>(), value, interceptor }
    }
}

impl Drop for Elements {
    fn drop(&mut self) {
        // A value may hold the context before it, and so on without limit.
        stack::ensure(|| self.0.clear());
    }
}

impl fmt::Debug for TaskContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.elements().iter().map(|element| element.name);
        f.debug_set().entries(names).finish()
    }
}
