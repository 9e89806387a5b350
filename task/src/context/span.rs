//! Carries the current `tracing` span as an element of the context.

use std::sync::{Arc, Weak};

use tracing::level_filters::LevelFilter;
use tracing::{Span, dispatcher};

#[cfg(feature = "macros")]
use super::WithContext;
use super::{Interceptor, TaskContext};
use crate::stack;

/// A generous guess at the stack that a subscriber needs to close one span, in a debug build.
const STACK_TO_CLOSE: usize = 4 << 10;
/// The least stack that a level of recursion takes, if a span is entered around its poll.
const LEAST_STACK_TO_ENTER: usize = 256;
/// No more stack than this is reserved, however many spans may close.
const MOST_STACK: usize = 1 << 30;

struct CarriedSpan {
    span: Span,
    /// The span that was carried where this one began, which is likely to be its ancestor.
    outer: Weak<Self>,
    /// About how many ancestors it has.
    ancestors: usize,
}

impl CarriedSpan {
    /// A context with only `span`, which stands for `levels` that the current context lacks.
    fn context(span: Span, levels: usize) -> TaskContext {
        let outer = TaskContext::current().get::<Self>();
        let ancestors = outer.as_ref().map_or(0, |outer| outer.ancestors).saturating_add(levels);
        let outer = outer.as_ref().map_or_else(Weak::new, Arc::downgrade);
        TaskContext::new().with_interceptor(Self { span, outer, ancestors })
    }
}

/// A subscriber closes a span's parent from within the closing of its last child, and so recurses
/// through all the ancestors that only this span keeps open.
impl Drop for CarriedSpan {
    fn drop(&mut self) {
        let outer = self.outer.upgrade();
        let closing = self.ancestors - outer.as_ref().map_or(0, |outer| outer.ancestors);
        let room = closing.saturating_mul(STACK_TO_CLOSE).min(MOST_STACK);
        stack::with_room(room, || self.span = Span::none());
    }
}

impl Interceptor for CarriedSpan {
    fn enter(&self) {
        self.span.with_subscriber(|(id, subscriber)| subscriber.enter(id));
    }

    fn exit(&self) {
        self.span.with_subscriber(|(id, subscriber)| subscriber.exit(id));
    }
}

/// Whether there is a current span, and the current context lacks it.
#[inline(always)]
pub(super) fn has_uncarried_span() -> bool {
    fn ask_subscriber() -> bool {
        let current = dispatcher::get_default(|subscriber| subscriber.current_span().id().cloned());
        let carried = || TaskContext::read(|carried: &CarriedSpan| carried.span.id()).flatten();
        current.is_some() && current != carried()
    }

    LevelFilter::current() != LevelFilter::OFF && ask_subscriber()
}

/// The current context, with the current span in it.
pub(super) fn with_current_span() -> TaskContext {
    // The spans that were entered by other means are uncounted, but each has taken some stack.
    let levels = 1 + stack::ensure(stack::in_use) / LEAST_STACK_TO_ENTER;
    TaskContext::current().plus(&CarriedSpan::context(Span::current(), levels))
}

/// What `#[task]` puts in the place of `Instrument::instrument`, to keep the await of `task` direct.
#[cfg(feature = "macros")]
pub fn in_span<F>(task: F, span: Span) -> WithContext<F> {
    WithContext::new(task, CarriedSpan::context(span, 1))
}
