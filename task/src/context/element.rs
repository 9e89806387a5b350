//! One value of a context, with its type erased.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

pub(super) type Value = dyn Any + Send + Sync;

/// A context element that acts around each resumption of the tasks that carry it, for instance to
/// set a thread-local or to time them. Add one with
/// [`TaskContext::with_interceptor`](crate::TaskContext::with_interceptor).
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

#[derive(Clone)]
pub(super) struct Element {
    /// The type of `value`, which spares a search a virtual call for each element.
    key: TypeId,
    value: Arc<Value>,
    name: fn() -> &'static str,
    as_interceptor: Option<AsInterceptor>,
}

type AsInterceptor = fn(&Element) -> Option<&dyn Interceptor>;

impl Element {
    #[inline]
    pub(super) fn plain<V: Send + Sync + 'static>(value: V) -> Self {
        let (key, value) = (TypeId::of::<V>(), Arc::new(value));
        Self { key, value, name: type_name::<V>, as_interceptor: None }
    }

    pub(super) fn intercepting<V: Interceptor>(value: V) -> Self {
        let cast: AsInterceptor = |element| Some(element.downcast::<V>()?);
        Self { as_interceptor: Some(cast), ..Self::plain(value) }
    }

    #[inline]
    pub(super) fn key(&self) -> TypeId {
        self.key
    }

    pub(super) fn name(&self) -> &'static str {
        (self.name)()
    }

    /// Whether one is a clone of the other.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.value, &other.value)
    }

    pub(super) fn value(&self) -> &Value {
        &*self.value
    }

    #[inline]
    pub(super) fn intercepts(&self) -> bool {
        self.as_interceptor.is_some()
    }

    pub(super) fn interceptor(&self) -> Option<&dyn Interceptor> {
        self.as_interceptor?(self)
    }

    #[inline]
    pub(super) fn downcast<V: 'static>(&self) -> Option<&V> {
        self.value.downcast_ref()
    }

    #[inline]
    pub(super) fn share<V: Send + Sync + 'static>(&self) -> Option<Arc<V>> {
        self.value.clone().downcast().ok()
    }
}
