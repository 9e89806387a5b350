//! Pooled memory for frames and cells.
//!
//! A thread takes blocks from its own bounded free lists ([`cache`]), which trade with shared pages
//! ([`depot`]), which are cut from large [`region`]s that go back to the allocator when empty.
//!
//! It knows nothing of tasks, and uses no other module but [`sync`](crate::sync).
//!
//! # Ownership
//!
//! 1. A block is owned by exactly one of: its user, one thread's list, or its page's list. While
//!    it is in a list, its first word points to the next block there.
//! 2. Any thread may release a block. It then belongs to that thread's list.
//! 3. A page's list is touched only under the depot's lock. A page goes back to its
//!    region only when all of its blocks are in its list.
//!
//! `--cfg cotask_no_frame_cache` takes every block from the allocator, so that a sanitizer can
//! see each use after free.
#![allow(unsafe_code)]

mod cache;
mod class;
mod depot;
mod region;
#[cfg(test)]
mod tests;

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use class::SizeClass;

/// A free block, linked to the next by rule 1.
struct Block {
    next: Option<NonNull<Block>>,
}

/// An uninitialised block for a `T`.
///
/// It cannot unwind. So a caller need not keep a value whole for a landing pad to drop, and the
/// optimiser can build that value in the block.
#[inline(always)]
pub(crate) fn reserve<T>() -> NonNull<T> {
    const { assert!(size_of::<T>() >= size_of::<Block>()) };
    match const { SizeClass::of(Layout::new::<T>()) } {
        Some(class) => cache::take(class).cast(),
        None => allocate_unpooled::<T>(),
    }
}

/// Moves the result of `make` into a pooled block. It is built in place where the optimiser can.
#[inline(always)]
pub(crate) fn place<T>(make: impl FnOnce() -> T) -> NonNull<T> {
    let block = reserve::<T>();
    // SAFETY: the block is ours (rule 1), and its class covers the size and alignment of `T`.
    unsafe { block.write(make()) };
    block
}

/// Gives a block back without dropping its contents.
///
/// # Safety
///
/// `block` came from [`reserve`] or [`place`] for this `T`, and is never used again.
#[inline(always)]
pub(crate) unsafe fn release<T>(block: NonNull<T>) {
    // SAFETY: passed on from the caller.
    unsafe { release_layout(block.cast(), Layout::new::<T>()) }
}

/// [`reserve`] for `length` values, which must be at least one.
#[inline(always)]
pub(crate) fn reserve_array<T>(length: usize) -> NonNull<T> {
    let layout = array_layout::<T>(length);
    SizeClass::of(layout).map_or_else(|| allocate(layout).cast(), |class| cache::take(class).cast())
}

/// # Safety
///
/// `block` came from [`reserve_array`] for this `T` and `length`, and is never used again.
#[inline(always)]
pub(crate) unsafe fn release_array<T>(block: NonNull<T>, length: usize) {
    // SAFETY: passed on from the caller.
    unsafe { release_layout(block.cast(), array_layout::<T>(length)) }
}

#[inline(always)]
unsafe fn release_layout(block: NonNull<Block>, layout: Layout) {
    match SizeClass::of(layout) {
        // SAFETY: the caller gives up the block, which was taken from this class.
        Some(class) => unsafe { cache::give(class, block) },
        // SAFETY: it was allocated with this layout.
        None => unsafe { alloc::dealloc(block.as_ptr().cast(), layout) },
    }
}

#[inline(always)]
fn array_layout<T>(length: usize) -> Layout {
    const { assert!(size_of::<T>() >= size_of::<Block>()) };
    Layout::array::<T>(length).ok().filter(|_| length > 0).expect("capacity overflow")
}

/// The ABI tells the optimiser that it cannot unwind.
#[inline(never)]
extern "C" fn allocate_unpooled<T>() -> NonNull<T> {
    allocate(Layout::new::<T>()).cast()
}

fn allocate(layout: Layout) -> NonNull<u8> {
    // SAFETY: every layout in this module holds at least a `Block`, so it is not empty.
    NonNull::new(unsafe { alloc::alloc(layout) })
        .unwrap_or_else(|| alloc::handle_alloc_error(layout))
}
