//! The failure of a body or a child, which is that of its scope.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::failure::{FirstFailure, Try, catch, contain};
use crate::notify::event::Event;
use crate::runtime::job::NodeRef;
use crate::sync::Mutex;
use crate::sync::atomic::AtomicBool;
use crate::sync::atomic::Ordering::{Acquire, Release};

/// Keeps the first failure of a scope, and stops the scope when it comes.
pub(super) struct ScopeFailure<E> {
    first: Mutex<FirstFailure<E>>,
    /// Cancels the body when it is set. It is apart from `E`, which need not be `Send` or `'static`.
    pub(super) has_failed: Flag,
    /// The node that the children are under.
    pub(super) children: NodeRef,
}

/// A one-way flag that makes an [`Event`] only for a listener, which few scopes have.
#[derive(Default)]
pub(super) struct Flag {
    is_set: AtomicBool,
    event: Mutex<Option<Arc<Event>>>,
}

impl Flag {
    #[inline]
    pub(super) fn is_set(&self) -> bool {
        self.is_set.load(Acquire)
    }

    pub(super) fn event(&self) -> Arc<Event> {
        let mut event = self.event.lock();
        if self.is_set() { Event::already_set() } else { event.get_or_insert_default().clone() }
    }

    fn set(&self) {
        self.is_set.store(true, Release);
        let event = self.event.lock().take();
        event.iter().for_each(|event| event.set_and_notify());
    }
}

impl<E> ScopeFailure<E> {
    pub(super) fn new(children: NodeRef) -> Arc<Self> {
        let first = Mutex::new(FirstFailure::new());
        Arc::new(Self { first, has_failed: Flag::default(), children })
    }

    pub(super) fn take(&self) -> Option<Try<E>> {
        self.has_failed.is_set().then(|| self.first.lock().take()).flatten()
    }

    fn fail(&self, reason: Try<E>) {
        let offered = self.first.lock().offer(reason);
        if offered.is_ok() {
            // The body first: if it sees a child end as cancelled, it must be cancelled itself.
            self.has_failed.set();
            self.children.cancel();
            self.children.wake_owner();
        }
    }
}

pin_project! {
    /// Gives its future's value. On a panic or an `Err` it fails the scope instead, and stays
    /// suspended until the cancellation that this sets off drops it.
    pub(super) struct Member<F: Future, T, E> {
        #[pin]
        future: Option<F>,
        split: fn(F::Output) -> Result<T, E>,
        // Absent in a supervisor's child, which fails alone.
        failure: Option<Arc<ScopeFailure<E>>>,
    }
}

impl<F: Future, T, E> Member<F, T, E> {
    pub(super) fn new(
        future: F,
        split: fn(F::Output) -> Result<T, E>,
        failure: Option<Arc<ScopeFailure<E>>>,
    ) -> Self {
        Self { future: Some(future), split, failure }
    }
}

impl<F: Future, T, E> Future for Member<F, T, E> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let mut this = self.project();
        let Some(future) = this.future.as_mut().as_pin_mut() else {
            return Poll::Pending;
        };
        let reason = match catch(|| future.poll(cx).map(this.split)) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(Ok(value))) => return Poll::Ready(value),
            Ok(Poll::Ready(Err(error))) => Ok(error),
            Err(panic) => Err(panic),
        };
        contain(|| this.future.set(None));
        match (this.failure, reason) {
            (Some(failure), reason) => failure.fail(reason),
            (None, Err(panic)) => panic.rethrow(),
            (None, Ok(_)) => unreachable!("a supervisor's children have no errors"),
        }
        Poll::Pending
    }
}
