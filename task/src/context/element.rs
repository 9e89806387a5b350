//! One value of a context, with its type erased.
//!
//! # Ownership
//!
//! An element owns one count of an `Arc<V>`, where `key` is the type `V`. It keeps the `Arc` as a
//! raw pointer, so that reaching the value needs no look at its vtable.
#![allow(unsafe_code)]

use std::any::{Any, TypeId, type_name};
use std::ptr;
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

pub(super) struct Element {
    key: TypeId,
    value: *const Value,
    kind: &'static Kind,
}

struct Kind {
    name: fn() -> &'static str,
    /// Gives up a count. Knowing the type, it finds the count without a look at the vtable.
    release: unsafe fn(*const ()),
    as_interceptor: Option<AsInterceptor>,
}

type AsInterceptor = fn(&Element) -> Option<&dyn Interceptor>;

// SAFETY: it stands for an `Arc` of a value that is `Send` and `Sync`.
unsafe impl Send for Element {}
// SAFETY: as above.
unsafe impl Sync for Element {}

impl Kind {
    const fn of<V>(as_interceptor: Option<AsInterceptor>) -> Self {
        // SAFETY: the caller passes the pointer of an `Arc<V>`, and gives up a count.
        let release = |value: *const ()| unsafe { Arc::decrement_strong_count(value.cast::<V>()) };
        Self { name: type_name::<V>, release, as_interceptor }
    }
}

impl Element {
    #[inline(always)]
    pub(super) fn plain<V: Send + Sync + 'static>(value: V) -> Self {
        Self::new(value, const { &Kind::of::<V>(None) })
    }

    pub(super) fn intercepting<V: Interceptor>(value: V) -> Self {
        fn cast<V: Interceptor>(element: &Element) -> Option<&dyn Interceptor> {
            Some(element.downcast::<V>()?)
        }
        Self::new(value, const { &Kind::of::<V>(Some(cast::<V>)) })
    }

    #[inline(always)]
    fn new<V: Send + Sync + 'static>(value: V, kind: &'static Kind) -> Self {
        let value: *const V = Arc::into_raw(Arc::new(value));
        Self { key: TypeId::of::<V>(), value, kind }
    }

    #[inline]
    pub(super) fn key(&self) -> TypeId {
        self.key
    }

    pub(super) fn name(&self) -> &'static str {
        (self.kind.name)()
    }

    /// Whether one is a clone of the other.
    pub(super) fn is(&self, other: &Self) -> bool {
        ptr::addr_eq(self.value, other.value)
    }

    pub(super) fn value(&self) -> &Value {
        // SAFETY: our count keeps the value alive.
        unsafe { &*self.value }
    }

    #[inline]
    pub(super) fn intercepts(&self) -> bool {
        self.kind.as_interceptor.is_some()
    }

    pub(super) fn interceptor(&self) -> Option<&dyn Interceptor> {
        self.kind.as_interceptor?(self)
    }

    #[inline]
    pub(super) fn downcast<V: 'static>(&self) -> Option<&V> {
        // SAFETY: the value is a `V`, and our count keeps it alive.
        self.pointer_to::<V>().map(|value| unsafe { &*value })
    }

    #[inline]
    pub(super) fn share<V: 'static>(&self) -> Option<Arc<V>> {
        // SAFETY: the pointer is that of a live `Arc<V>`, and the new `Arc` has a count of its own.
        self.pointer_to::<V>().map(|value| unsafe {
            Arc::increment_strong_count(value);
            Arc::from_raw(value)
        })
    }

    #[inline]
    fn pointer_to<V: 'static>(&self) -> Option<*const V> {
        (self.key == TypeId::of::<V>()).then_some(self.value.cast())
    }
}

impl Clone for Element {
    fn clone(&self) -> Self {
        // SAFETY: the pointer is that of a live `Arc`.
        unsafe { Arc::increment_strong_count(self.value) };
        Self { ..*self }
    }
}

impl Drop for Element {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the count that the element owns.
        unsafe { (self.kind.release)(self.value.cast()) };
    }
}
