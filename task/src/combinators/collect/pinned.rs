//! Slices of pinned values.
//!
//! # Ownership
//!
//! A [`PinnedSlice`] owns the first `length` values of its block. They move only while it is being filled,
//! and are lent only behind `Pin` after that.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::pin::Pin;
use std::ptr::NonNull;

use crate::memory;

/// An iterator that promises no more than this many bytes gets room for them all at once.
const ROOM_FOR_UPPER_BOUND: usize = 1024;

/// A `Pin<Box<[T]>>` in pooled memory.
pub(super) struct PinnedSlice<T> {
    block: Block<T>,
    length: usize,
    values: PhantomData<T>,
}

/// Room for `capacity` values.
struct Block<T> {
    start: NonNull<T>,
    capacity: usize,
}

// SAFETY: the slice owns its values, and any thread may release a block.
unsafe impl<T: Send> Send for PinnedSlice<T> {}
// SAFETY: a shared reference gives no access to them.
unsafe impl<T> Sync for PinnedSlice<T> {}

impl<T> Unpin for PinnedSlice<T> {}

impl<T> PinnedSlice<T> {
    #[inline(always)]
    pub(super) fn as_mut(&mut self) -> Pin<&mut [T]> {
        // SAFETY: see the module's rule.
        unsafe { Pin::new_unchecked(self.values().as_mut()) }
    }

    #[inline(always)]
    fn values(&self) -> NonNull<[T]> {
        NonNull::slice_from_raw_parts(self.block.start, self.length)
    }

    /// The caller puts the result in the place of its block, which frees only itself.
    #[inline(always)]
    fn moved_to_larger_block(&self) -> Block<T> {
        #[cold]
        #[inline(never)]
        fn copy<T>(values: NonNull<[T]>) -> Block<T> {
            let larger = Block::new(2 * values.len());
            // SAFETY: the values are not pinned yet, and the new block has room for them.
            unsafe { larger.start.copy_from_nonoverlapping(values.cast(), values.len()) };
            larger
        }

        copy(self.values())
    }
}

impl<T> FromIterator<T> for PinnedSlice<T> {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = values.into_iter();
        let (least, most) = values.size_hint();
        let capacity = least.max(most.unwrap_or(0).min(ROOM_FOR_UPPER_BOUND / size_of::<T>()));
        let mut slice = Self { block: Block::new(capacity.max(1)), length: 0, values: PhantomData };
        for value in values {
            if slice.length == slice.block.capacity {
                slice.block = slice.moved_to_larger_block();
            }
            // SAFETY: there is room, and the length counts the value only once it is there.
            unsafe { slice.block.start.add(slice.length).write(value) };
            slice.length += 1;
        }
        slice
    }
}

impl<T> Drop for PinnedSlice<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: see the module's rule.
        unsafe { self.values().drop_in_place() };
    }
}

impl<T> Block<T> {
    #[inline(always)]
    fn new(capacity: usize) -> Self {
        Self { start: memory::reserve_array(capacity), capacity }
    }
}

impl<T> Drop for Block<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `new` reserved it so, and its values have been moved or dropped.
        unsafe { memory::release_array(self.start, self.capacity) };
    }
}

/// `iter_mut` for a pinned slice.
#[inline(always)]
pub(super) fn each<T>(values: Pin<&mut [T]>) -> impl ExactSizeIterator<Item = Pin<&mut T>> {
    // SAFETY: the elements of a pinned slice are pinned, and are lent on as such.
    unsafe { values.get_unchecked_mut().iter_mut().map(|value| Pin::new_unchecked(value)) }
}

/// The values at `range`, and those after it.
#[inline]
pub(super) fn cut<T>(values: Pin<&mut [T]>, range: Range<usize>) -> (Pin<&mut [T]>, Pin<&mut [T]>) {
    // SAFETY: as in `each`.
    unsafe {
        let (before, after) = values.get_unchecked_mut().split_at_mut(range.end);
        (Pin::new_unchecked(&mut before[range.start..]), Pin::new_unchecked(after))
    }
}

#[inline]
pub(super) fn at<T>(values: Pin<&mut [T]>, index: usize) -> Pin<&mut T> {
    // SAFETY: as in `each`.
    unsafe { values.map_unchecked_mut(|values| &mut values[index]) }
}
