//! The owner of a frame.

use std::marker::{PhantomData, PhantomPinned};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Context, Poll};

use super::chain::Chain;
use super::dispatch::{NOT_OFFERED, poll_frame};
use super::raw::Frame;
use crate::{stack, trail};

/// Owns a frame whose future gives a `T` and may borrow for `'a`.
///
/// With `STATIC` it borrows nothing, whatever `'a` is.
pub(crate) struct Handle<'a, T, const STATIC: bool> {
    /// `None` once the output has been taken.
    frame: Option<Frame>,
    future: PhantomData<(&'a (), T)>,
    /// Rule 2 needs the handle to stay where it was polled.
    _pinned: PhantomPinned,
}

// SAFETY: the constructors take only futures that are `Send`, as are the contexts in a chain.
unsafe impl<T: Send, const STATIC: bool> Send for Handle<'_, T, STATIC> {}
// SAFETY: a shared reference gives no access to the frame.
unsafe impl<T, const STATIC: bool> Sync for Handle<'_, T, STATIC> {}

impl<T> Handle<'static, T, true> {
    #[inline(always)]
    pub(crate) fn owning(future: impl Future<Output = T> + Send + 'static) -> Self {
        Self::from_frame(Some(Frame::new(future)))
    }

    pub(crate) fn into_borrowing<'a>(mut self) -> Handle<'a, T, false> {
        Handle::from_frame(self.frame.take())
    }
}

impl<'a, T> Handle<'a, T, false> {
    #[inline(always)]
    pub(crate) fn borrowing(future: impl Future<Output = T> + Send + 'a) -> Self {
        Self::from_frame(Some(Frame::new(future)))
    }
}

impl<T, const STATIC: bool> Handle<'_, T, STATIC> {
    #[inline(always)]
    fn from_frame(frame: Option<Frame>) -> Self {
        Self { frame, future: PhantomData, _pinned: PhantomPinned }
    }

    /// # Safety
    ///
    /// With `may_offer`, this is one of the two cases that the module's docs allow.
    #[inline(always)]
    pub(super) unsafe fn poll_as(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        may_offer: bool,
    ) -> Poll<T> {
        // SAFETY: the handle is not moved.
        let this = unsafe { self.get_unchecked_mut() };
        let frame = this.frame.expect("a task was polled after it had ended");
        let mut output = MaybeUninit::<T>::uninit();
        let out = NonNull::from_mut(&mut output).cast();
        let address = if may_offer { ptr::from_mut(this).addr() } else { NOT_OFFERED };

        // SAFETY: we own the frame, its borrows last as long as `self`, and `out` has room for a
        // `T`.
        let ended = trail::with_top(
            #[inline(always)]
            |outer| unsafe { poll_frame(frame, outer, cx, out, address) },
        );
        if !ended {
            return Poll::Pending;
        }
        this.frame = None;
        // SAFETY: a poll that ends writes its output.
        Poll::Ready(unsafe { output.assume_init() })
    }
}

impl<T, const STATIC: bool> Future for Handle<'_, T, STATIC> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        // SAFETY: a frame that borrows nothing may be offered.
        unsafe { self.poll_as(cx, STATIC) }
    }
}

impl<T, const STATIC: bool> Drop for Handle<'_, T, STATIC> {
    #[inline]
    fn drop(&mut self) {
        if let Some(frame) = self.frame {
            // SAFETY: rule 1, and the borrows last as long as `self`.
            unsafe { destroy(frame) };
        }
    }
}

/// # Safety
///
/// The caller is the frame's handle, and never uses it again.
#[cold]
unsafe fn destroy(frame: Frame) {
    // A future may hold an unstarted task, which holds another, and so on without limit.
    // SAFETY: once the offer is withdrawn and the chain is gone, only the handle knows the frame.
    stack::ensure(|| unsafe {
        frame.withdraw();
        Chain::take(frame).dismantle();
        frame.clear();
        frame.free();
    });
}
