//! The futures that add to the context for one child.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::current::lend;
use super::element::Element;
use super::list::List;
use super::{TaskContext, in_force};

pin_project! {
    /// The future of [`with_context`](crate::TaskExt::with_context).
    ///
    /// Dropping it drops the child in the context that it ran in, or would have.
    #[must_use = "futures do nothing unless awaited"]
    pub struct WithContext<F> {
        #[pin]
        child: Child<F, TaskContext>,
    }
}

pin_project! {
    /// The future of [`with_value`](crate::TaskExt::with_value).
    ///
    /// Dropping it drops the child in the context that it ran in, or would have.
    #[must_use = "futures do nothing unless awaited"]
    pub struct WithValue<F, V> {
        #[pin]
        child: Child<F, V>,
    }
}

pin_project! {
    /// A future whose context is made at its first poll, from the current one and an `A`.
    struct Child<F, A> {
        // `None` only during the drop.
        #[pin]
        future: Option<F>,
        addition: Option<A>,
        context: TaskContext,
        is_suspended: bool,
        // Stored because a drop before the first poll needs it, and `Drop` cannot add bounds on `A`.
        add: fn(&List, A) -> List,
    }

    impl<F, A> PinnedDrop for Child<F, A> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if let Some(addition) = this.addition.take_if(|_| mem::needs_drop::<F>()) {
                this.context.0 = in_force::with(|current| (this.add)(current, addition));
                *this.is_suspended = true;
            }
            if *this.is_suspended {
                lend(this.context, || this.future.set(None));
            }
        }
    }
}

impl<F> WithContext<F> {
    pub(crate) fn new(future: F, context: TaskContext) -> Self {
        Self { child: Child::new(future, context, add_context) }
    }
}

impl<F, V: Send + Sync + 'static> WithValue<F, V> {
    pub(crate) fn new(future: F, value: V) -> Self {
        Self { child: Child::new(future, value, add_value) }
    }
}

impl<F: Future> Future for WithContext<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.poll_by(|future| future.poll(cx))
    }
}

impl<F> WithContext<F> {
    /// Enters the context, and has `poll` poll the child there.
    #[inline(always)]
    pub(crate) fn poll_by<T>(
        self: Pin<&mut Self>,
        poll: impl FnOnce(Pin<&mut F>) -> Poll<T>,
    ) -> Poll<T> {
        self.project().child.poll(poll, add_context)
    }
}

impl<F: Future, V: Send + Sync + 'static> Future for WithValue<F, V> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.poll_by(|future| future.poll(cx))
    }
}

impl<F, V: Send + Sync + 'static> WithValue<F, V> {
    /// Enters the context, and has `poll` poll the child there.
    #[inline(always)]
    pub(crate) fn poll_by<T>(
        self: Pin<&mut Self>,
        poll: impl FnOnce(Pin<&mut F>) -> Poll<T>,
    ) -> Poll<T> {
        self.project().child.poll(poll, add_value)
    }

    /// The value, until the first poll adds it to the context.
    pub(crate) fn unused_value(self: Pin<&mut Self>) -> Option<&mut V> {
        self.project().child.project().addition.as_mut()
    }
}

#[inline]
fn add_context(current: &List, context: TaskContext) -> List {
    current.plus(&context.0)
}

#[inline]
fn add_value<V: Send + Sync + 'static>(current: &List, value: V) -> List {
    current.with(Element::plain(value))
}

impl<F, A> Child<F, A> {
    #[inline]
    fn new(future: F, addition: A, add: fn(&List, A) -> List) -> Self {
        let context = TaskContext::new();
        Self { future: Some(future), addition: Some(addition), context, is_suspended: false, add }
    }
}

impl<F, A> Child<F, A> {
    #[inline(always)]
    fn poll<T>(
        self: Pin<&mut Self>,
        poll: impl FnOnce(Pin<&mut F>) -> Poll<T>,
        add: impl FnOnce(&List, A) -> List,
    ) -> Poll<T> {
        let this = self.project();
        if let Some(addition) = this.addition.take() {
            this.context.0 = in_force::with(|current| add(current, addition));
        }
        let future = this.future.as_pin_mut().expect("held until the drop");
        *this.is_suspended = false;
        let polled = lend(this.context, || poll(future));
        *this.is_suspended = polled.is_pending();
        polled
    }
}

opaque_debug! {
    WithContext[F];
    WithValue[F, V];
}
