//! The limit on the memory that one recursion holds.
#![deny(unsafe_code)]

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::{DirectAwait, Linkable};
use crate::context::{TaskContext, WithValue};
use crate::failure::stack_overflow;
use crate::frame::{self, NameFn, function_name};
use crate::runtime::current;
use crate::stack;

const DEFAULT: StackLimit = StackLimit { bytes: 2 << 30, counted_from: 0 };

/// It is a value of the context, so children inherit it wherever they run.
#[derive(Clone, Copy)]
struct StackLimit {
    bytes: usize,
    /// What was held already where the limit was set.
    counted_from: usize,
}

/// The bytes of frames and stack above the caller, in its own started task.
fn held() -> usize {
    frame::held().saturating_add(stack::in_use())
}

/// Adds what the same recursion holds on the far side of hops and scopes.
#[inline]
fn with_awaiters(held: usize) -> usize {
    held.saturating_add(current::held_by_awaiters())
}

#[inline]
fn limit() -> StackLimit {
    TaskContext::read(|limit: &StackLimit| *limit).unwrap_or(DEFAULT)
}

/// Whether a recursion that holds so many bytes in this started task is past the limit of the current context.
#[inline]
pub(super) fn is_passed_by(held: usize) -> bool {
    let limit = limit();
    with_awaiters(held).saturating_sub(limit.counted_from) > limit.bytes
}

/// The payload to fail with, if the caller holds more than its limit as it starts the task `name`.
#[inline]
pub(super) fn check(name: NameFn) -> Option<&'static str> {
    is_passed_by(held()).then(|| message(name, "passed"))
}

/// The payload to fail with when there is no memory for the stack that the task `name` needs.
pub(super) fn out_of_memory(name: NameFn) -> &'static str {
    message(name, "ran out of memory before")
}

#[cold]
fn message(name: NameFn, what_happened: &str) -> &'static str {
    let (function, bytes) = (function_name(name), limit().bytes);
    let rounded = [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|(shift, _)| bytes > 0 && bytes.trailing_zeros() >= *shift)
        .map_or(String::new(), |(shift, unit)| format!(" ({} {unit})", bytes >> shift));
    stack_overflow(format!(
        "stack overflow in `{function}`: the recursion {what_happened} its limit of {bytes} \
         bytes{rounded}, which `with_stack_limit` sets"
    ))
}

pin_project! {
    /// The future of [`with_stack_limit`](crate::TaskExt::with_stack_limit). Dropping it drops the
    /// child.
    #[must_use = "futures do nothing unless awaited"]
    pub struct WithStackLimit<F> {
        #[pin]
        child: WithValue<F, StackLimit>,
    }
}

impl<F> WithStackLimit<F> {
    pub(crate) fn new(future: F, bytes: usize) -> Self {
        Self { child: WithValue::new(future, StackLimit { bytes, counted_from: 0 }) }
    }

    /// The child, whose limit is counted from the place of its first poll.
    fn child(self: Pin<&mut Self>) -> Pin<&mut WithValue<F, StackLimit>> {
        let mut child = self.project().child;
        if let Some(limit) = child.as_mut().unused_value() {
            limit.counted_from = with_awaiters(stack::ensure(held));
        }
        child
    }
}

impl<F: Future> Future for WithStackLimit<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.child().poll(cx)
    }
}

impl<F: Linkable> Linkable for WithStackLimit<F> {
    fn poll_direct(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        proof: &DirectAwait,
    ) -> Poll<Self::Output> {
        self.child().poll_direct(cx, proof)
    }
}

opaque_debug! { WithStackLimit[F]; }
