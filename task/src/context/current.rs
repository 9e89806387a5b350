//! Reading, capturing and entering the current context, and the interceptors that run as it changes.

use std::any::TypeId;

use super::element::{Element, Interceptor};
use super::in_force;
use super::list::List;
#[cfg(feature = "tracing")]
use super::span::{has_uncarried_span, with_current_span};
use super::values::TaskContext;
use crate::failure::contain;

impl TaskContext {
    /// The context of the running task. Outside any task it is empty.
    #[inline]
    pub fn current() -> Self {
        Self(in_force::share())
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
        in_force::with(|current| current.find(TypeId::of::<V>())?.downcast().map(read))
    }
}

impl Drop for TaskContext {
    #[inline]
    fn drop(&mut self) {
        in_force::recycle(&mut self.0);
    }
}

/// What work must carry if it is to run outside the present call.
#[inline]
pub(crate) fn capture() -> TaskContext {
    #[cfg(feature = "tracing")]
    if has_uncarried_span() {
        return with_current_span();
    }
    TaskContext::current()
}

/// Whether [`capture`] would give a clone of `context`.
#[inline(always)]
pub(crate) fn is_captured(context: &TaskContext) -> bool {
    #[cfg(feature = "tracing")]
    if has_uncarried_span() {
        return false;
    }
    in_force::with(|current| current.is(&context.0))
}

/// Runs `work` with `context` in force.
#[inline]
pub(crate) fn enter<R>(context: &TaskContext, work: impl FnOnce() -> R) -> R {
    lend(&mut context.clone(), work)
}

/// [`enter`], with no reference counting.
#[inline(always)]
pub(super) fn lend<R>(context: &mut TaskContext, work: impl FnOnce() -> R) -> R {
    let intercepts = context.0.intercepts();
    in_force::lend(&mut context.0, |outer| {
        let _intercepted = intercepts.then(|| Intercepted::new(outer));
        work()
    })
}

/// [`enter`], for a context that is likely to be in force already.
#[inline(always)]
pub(crate) fn switch_to<R>(context: &TaskContext, work: impl FnOnce() -> R) -> R {
    if in_force::with(|current| current.is(&context.0)) { work() } else { enter(context, work) }
}

/// Keeps entered the interceptors that are in force but not in `outer`, and exits them on drop.
struct Intercepted<'a> {
    outer: &'a List,
}

impl<'a> Intercepted<'a> {
    fn new(outer: &'a List) -> Self {
        let this = Self { outer };
        in_force::with(|inner| {
            inner.fold((), &mut |(), element| this.notify(element, Interceptor::enter));
        });
        this
    }

    fn notify(&self, element: &Element, call: fn(&dyn Interceptor)) {
        if let Some(interceptor) = element.interceptor()
            && !self.outer.newest_first().any(|entered| entered.is(element))
        {
            contain(|| call(interceptor));
        }
    }
}

impl Drop for Intercepted<'_> {
    fn drop(&mut self) {
        in_force::with(|inner| {
            inner.newest_first().for_each(|element| self.notify(element, Interceptor::exit));
        });
    }
}
