//! Each thread's bounded free lists.

use std::alloc;
use std::cell::Cell;
use std::ptr::NonNull;

use super::class::SizeClass;
use super::region::PAGE;
use super::{Block, allocate, depot};
use crate::sync::per_thread;

/// How much a list of large blocks holds, since each miss there is a call to the allocator.
const LARGE_LIST_BYTES: usize = 1 << 20;
const MIN_LIST_BLOCKS: usize = 4;

struct List {
    head: Cell<Option<NonNull<Block>>>,
    /// How many more blocks fit. It is 0 before first use and after the thread's flush, which
    /// sends both cases down the slow path with no check of their own.
    room: Cell<usize>,
}

struct FlushAtExit;

per_thread! {
    static LISTS: [List; SizeClass::COUNT] =
        [const { List { head: Cell::new(None), room: Cell::new(0) } }; SizeClass::COUNT];
    static FLUSH_AT_EXIT: FlushAtExit = FlushAtExit;
}

#[inline(always)]
pub(super) fn take(class: SizeClass) -> NonNull<Block> {
    let cached = LISTS.with(|lists| lists[class.index()].pop());
    cached.unwrap_or_else(|| refill(class))
}

/// # Safety
///
/// `block` is of this class, and the caller gives it up.
#[inline(always)]
pub(super) unsafe fn give(class: SizeClass, block: NonNull<Block>) {
    // SAFETY: passed on from the caller.
    let kept = LISTS.with(|lists| unsafe { lists[class.index()].try_push(block) });
    if !kept {
        // SAFETY: the list did not take the block.
        unsafe { overflow(class, block) };
    }
}

#[cold]
#[inline(never)]
fn refill(class: SizeClass) -> NonNull<Block> {
    if !class.is_small() {
        return allocate(class.layout()).cast();
    }
    let (first, count) = depot::take(class);
    LISTS.with(|lists| {
        let list = &lists[class.index()];
        // SAFETY: the depot handed the whole chain over.
        list.head.set(unsafe { first.as_ref().next });
        match capacity(class) {
            0 => list.flush(class),
            capacity => list.room.set(capacity - (count - 1)),
        }
    });
    first
}

/// # Safety
///
/// As for [`give`].
#[cold]
#[inline(never)]
unsafe fn overflow(class: SizeClass, block: NonNull<Block>) {
    LISTS.with(|lists| {
        let list = &lists[class.index()];
        // SAFETY: the caller gives the block up.
        unsafe { block.write(Block { next: None }) };
        list.flush(class);
        list.head.set(Some(block));
        match capacity(class) {
            0 => list.flush(class),
            capacity => list.room.set(capacity - 1),
        }
    });
}

/// How many blocks this thread may keep: none once it is exiting.
fn capacity(class: SizeClass) -> usize {
    if FLUSH_AT_EXIT.try_with(|_| ()).is_err() {
        return 0;
    }
    let bytes = if class.is_small() { 2 * PAGE } else { LARGE_LIST_BYTES };
    (bytes / class.size()).max(MIN_LIST_BLOCKS)
}

impl List {
    #[inline(always)]
    fn pop(&self) -> Option<NonNull<Block>> {
        let block = self.head.get()?;
        // SAFETY: rule 1: this list owns the block, and its first word is the link.
        self.head.set(unsafe { block.as_ref().next });
        self.room.set(self.room.get() + 1);
        Some(block)
    }

    /// # Safety
    ///
    /// As for [`give`].
    #[inline(always)]
    unsafe fn try_push(&self, block: NonNull<Block>) -> bool {
        let Some(room) = self.room.get().checked_sub(1) else {
            return false;
        };
        self.room.set(room);
        let next = self.head.replace(Some(block));
        // SAFETY: the caller gives the block up.
        unsafe { block.write(Block { next }) };
        true
    }

    fn flush(&self, class: SizeClass) {
        if !class.is_small() {
            while let Some(block) = self.pop() {
                // SAFETY: `refill` allocated every large block with this layout.
                unsafe { alloc::dealloc(block.as_ptr().cast(), class.layout()) };
            }
        } else if let Some(first) = self.head.take() {
            // SAFETY: the list owned this chain of small blocks, and has let go of it.
            unsafe { depot::give(class, first) };
        }
        self.room.set(0);
    }
}

impl Drop for FlushAtExit {
    fn drop(&mut self) {
        LISTS.with(|lists| SizeClass::all().for_each(|class| lists[class.index()].flush(class)));
    }
}
