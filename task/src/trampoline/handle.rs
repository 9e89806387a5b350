//! The owner of a frame.

use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::task::{Context, Poll};

use super::DirectAwait;
use super::dispatch::{destroy, poll_direct, poll_root, suspend_direct, suspend_root};
use crate::frame::Frame;

/// Owns a frame whose future gives a `T` and may borrow for `'a`. With `SEND`, that future is
/// `Send`.
pub(crate) struct Handle<'a, T, const SEND: bool> {
    /// `None` once the output has been taken.
    frame: Option<Frame>,
    future: PhantomData<fn() -> (&'a (), T)>,
}

// SAFETY: the future is `Send`, and so are those of the frames linked beneath it, whose handles it
// holds. An output never stays in a frame beyond the poll that made it.
unsafe impl<T> Send for Handle<'_, T, true> {}
// SAFETY: a shared reference gives no access to the frame.
unsafe impl<T> Sync for Handle<'_, T, true> {}

impl<'a, T> Handle<'a, T, true> {
    #[inline(always)]
    pub(crate) fn new(future: impl IntoFuture<Output = T, IntoFuture: Send + 'a>) -> Self {
        Self::holding(future)
    }

    pub(crate) fn into_local(mut self) -> Handle<'a, T, false> {
        Handle { frame: self.frame.take(), future: PhantomData }
    }
}

impl<'a, T> Handle<'a, T, false> {
    #[inline(always)]
    pub(crate) fn local(future: impl IntoFuture<Output = T, IntoFuture: 'a>) -> Self {
        Self::holding(future)
    }
}

impl<T, const SEND: bool> Handle<'_, T, SEND> {
    #[inline(always)]
    fn holding(future: impl IntoFuture<Output = T>) -> Self {
        // SAFETY: a `MaybeUninit` does not drop the future.
        let frame = unsafe { Frame::new(&MaybeUninit::new(future.into_future())) };
        Self { frame: Some(frame), future: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<T> {
        let (frame, address) = (self.frame(), ptr::from_mut(self).addr());
        loop {
            // SAFETY: the frame is ours, gives a `T`, and its borrows last as long as `self`.
            let polled = unsafe { poll_root(frame, cx, address) };
            if matches!(polled, Poll::Ready(_)) {
                self.frame = None;
                return polled;
            }
            mem::forget(polled);
            // SAFETY: as above.
            if !unsafe { suspend_root(frame) } {
                return Poll::Pending;
            }
        }
    }

    #[inline(always)]
    pub(crate) fn poll_direct(&mut self, cx: &mut Context<'_>, _: &DirectAwait) -> Poll<T> {
        let (frame, address) = (self.frame(), ptr::from_mut(self).addr());
        // SAFETY: as in `poll`, and we have the proof.
        let polled = unsafe { poll_direct(frame, cx) };
        match polled {
            Poll::Ready(_) => self.frame = None,
            // SAFETY: as above.
            Poll::Pending => unsafe { suspend_direct(frame, address) },
        }
        polled
    }

    #[inline(always)]
    fn frame(&self) -> Frame {
        self.frame.expect("a task was polled after it had ended")
    }
}

impl<T, const SEND: bool> Drop for Handle<'_, T, SEND> {
    #[inline]
    fn drop(&mut self) {
        if let Some(frame) = self.frame {
            // SAFETY: rule 1, and the borrows last as long as `self`.
            unsafe { destroy(frame) };
        }
    }
}
