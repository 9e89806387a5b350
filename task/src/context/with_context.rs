//! The future that adds to the context for one child.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::{TaskContext, enter};

pin_project! {
    /// The future of [`with_context`](crate::TaskExt::with_context) and
    /// [`with_value`](crate::TaskExt::with_value).
    ///
    /// Dropping it drops a suspended child in the context that it ran in.
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct WithContext<F> {
        // `None` only during the drop.
        #[pin]
        future: Option<F>,
        context: TaskContext,
        has_started: bool,
        is_suspended: bool,
    }

    impl<F> PinnedDrop for WithContext<F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if *this.is_suspended {
                enter(this.context, || this.future.set(None));
            }
        }
    }
}

impl<F> WithContext<F> {
    pub(crate) fn new(future: F, context: TaskContext) -> Self {
        Self { future: Some(future), context, has_started: false, is_suspended: false }
    }
}

impl<F: Future> Future for WithContext<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !*this.has_started {
            this.context.inherit();
            *this.has_started = true;
        }
        let future = this.future.as_pin_mut().expect("held until the drop");
        *this.is_suspended = false;
        let polled = enter(this.context, || future.poll(cx));
        *this.is_suspended = polled.is_pending();
        polled
    }
}
