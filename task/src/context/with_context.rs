//! The future that adds to the context for one child.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::{TaskContext, enter};

pin_project! {
    /// The future of [`with_context`](crate::TaskExt::with_context) and
    /// [`with_value`](crate::TaskExt::with_value).
    #[derive(Debug)]
    #[must_use = "futures do nothing unless awaited"]
    pub struct WithContext<F> {
        #[pin]
        future: F,
        context: TaskContext,
        merged: bool,
    }
}

impl<F> WithContext<F> {
    pub(crate) fn new(future: F, context: TaskContext) -> Self {
        Self { future, context, merged: false }
    }
}

impl<F: Future> Future for WithContext<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        if !*this.merged {
            this.context.inherit();
            *this.merged = true;
        }
        enter(this.context, || this.future.poll(cx))
    }
}
