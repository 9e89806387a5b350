//! The thread's own stack, and cached segments, as Linux provides them.
//!
//! # Ownership
//!
//! A [`Segment`] owns its mapping. It is either in a thread's cache, or held by the one call of
//! [`on_segment`] that is running on it.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use super::growth::SEGMENT;
use super::position;
use crate::sync::global::LazyLock;
use crate::sync::global::atomic::AtomicUsize;
use crate::sync::global::atomic::Ordering::Relaxed;
use crate::sync::per_thread;

/// A whole number of pages of any size.
const GUARD: usize = 64 << 10;
/// The segments that a thread keeps, so that a recursion which comes and goes maps none.
const CACHED: usize = 4;

per_thread! {
    static CACHE: RefCell<Vec<Segment>> = RefCell::new(Vec::new());
}

/// A guard, and the stack above it.
struct Segment(*mut libc::c_void);

/// The addresses of the stack that the calling thread began on. The range is empty if the system
/// will not say.
pub(super) fn thread_stack() -> Range<usize> {
    let (mut attributes, mut low, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read, and destroyed, only if the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return 1..1;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut low, &raw mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    low.addr()..low.addr() + size
}

/// Runs `work` on a segment, whose addresses it is given, unless there is no memory for one. `used`
/// is the stack that is in use already.
#[inline]
pub(super) fn on_segment(used: usize, work: &mut dyn FnMut(Range<usize>)) {
    let cached = CACHE.try_with(|cache| cache.borrow_mut().pop()).ok().flatten();
    let Some(segment) = cached.or_else(|| Segment::map(used > CACHED * SEGMENT)) else { return };
    let low = segment.0.cast::<u8>().wrapping_add(GUARD);
    let run = || panic::catch_unwind(AssertUnwindSafe(|| work(low.addr()..low.addr() + SEGMENT)));
    // SAFETY: the stack is aligned, guarded and ours alone, and `run` does not unwind.
    let outcome = unsafe { switch_stacks(low, run) };
    // A thread that is exiting keeps none.
    _ = CACHE.try_with(|cache| {
        let mut cache = cache.borrow_mut();
        if cache.len() < CACHED {
            cache.push(segment);
        }
    });
    outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
}

psm::psm_stack_manipulation! {
    yes {
        /// # Safety
        ///
        /// As for [`psm::on_stack`].
        #[inline]
        unsafe fn switch_stacks<R>(low: *mut u8, run: impl FnOnce() -> R) -> R {
            // SAFETY: passed on from the caller.
            unsafe { psm::on_stack(low, SEGMENT, run) }
        }
    }
    no {
        /// This processor's stack cannot be switched.
        unsafe fn switch_stacks<R>(_: *mut u8, run: impl FnOnce() -> R) -> R {
            run()
        }
    }
}

impl Segment {
    /// With `will_fill`, it asks for a huge page, which costs one fault in place of hundreds.
    #[cold]
    fn map(will_fill: bool) -> Option<Self> {
        let (hint, length) = (ptr::without_provenance_mut(next_address() - GUARD), GUARD + SEGMENT);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
        // SAFETY: without `MAP_FIXED` the hint replaces no mapping, and the later calls stay within
        // the new one.
        unsafe {
            let start = libc::mmap(hint, length, access, kind, -1, 0);
            let segment = (start != libc::MAP_FAILED).then(|| Self(start))?;
            if will_fill {
                libc::madvise(start, length, libc::MADV_HUGEPAGE);
            }
            (libc::mprotect(start, GUARD, libc::PROT_NONE) == 0).then_some(segment)
        }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing is running on it.
        unsafe { libc::munmap(self.0, GUARD + SEGMENT) };
    }
}

/// An address for a segment that is aligned for a huge page, and is far beneath the area where
/// the system puts the stacks of threads.
fn next_address() -> usize {
    const STRIDE: usize = 2 * SEGMENT;
    // The first address is as random as the thread's own.
    static FIRST: LazyLock<usize> = LazyLock::new(position);
    static MAPPED: AtomicUsize = AtomicUsize::new(0);

    let area = (1 << FIRST.ilog2() >> 1).max(STRIDE);
    let slot = (*FIRST / STRIDE).wrapping_add(MAPPED.fetch_add(1, Relaxed));
    area + slot % (area / STRIDE) * STRIDE
}
