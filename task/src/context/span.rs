//! Carries the current `tracing` span as an element of the context.

use tracing::level_filters::LevelFilter;
use tracing::{Span, dispatcher};

use super::{Interceptor, TaskContext};

struct CarriedSpan(Span);

impl Interceptor for CarriedSpan {
    fn enter(&self) {
        self.0.with_subscriber(|(id, subscriber)| subscriber.enter(id));
    }

    fn exit(&self) {
        self.0.with_subscriber(|(id, subscriber)| subscriber.exit(id));
    }
}

/// Whether any subscriber could be interested in a span.
#[inline(always)]
pub(super) fn is_tracing() -> bool {
    LevelFilter::current() != LevelFilter::OFF
}

/// The current context with the current span in it, unless it has that span already or there is
/// none.
#[inline]
pub(super) fn with_current_span() -> Option<TaskContext> {
    if !is_tracing() {
        return None;
    }
    let current = dispatcher::get_default(|subscriber| subscriber.current_span().id().cloned())?;
    let carried = TaskContext::read(|span: &CarriedSpan| span.0.id()).flatten();
    (carried != Some(current))
        .then(|| TaskContext::current().with_interceptor(CarriedSpan(Span::current())))
}
