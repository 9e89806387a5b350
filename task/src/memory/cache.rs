//! Each thread's bounded free lists.
//!
//! A thread reuses only the blocks of pages that it took from the depot, and sends others back. If
//! it kept them, busy threads would soon be working on neighbouring blocks and sharing cache lines.

use std::alloc;
use std::cell::Cell;
use std::ptr::{self, NonNull};

use super::class::SizeClass;
use super::depot::{self, Taker};
use super::region::PAGE;
use super::{Block, allocate};
use crate::sync::per_thread;

/// How much a list of large blocks holds, since each miss there is a call to the allocator.
const LARGE_LIST_BYTES: usize = 1 << 20;
const MIN_LIST_BLOCKS: usize = 4;

/// The busiest lists come last, which is nearest to the thread pointer. On x86-64, a store to a list
/// exactly 4 KiB before the thread pointer would stall the next load of that pointer (4K aliasing),
/// and slow an await by a quarter.
#[repr(C)]
struct Cache {
    /// Small blocks on their way back to pages that another thread took.
    foreign: [List; SizeClass::SMALL_COUNT],
    /// The largest class first.
    own: [List; SizeClass::COUNT],
}

struct List {
    head: Cell<Option<NonNull<Block>>>,
    /// The list is full when `pushes` equals `pushes_allowed`, which each pop raises. A single length
    /// would make every pop and push wait for the store of the one before. The two start equal, and a
    /// flush leaves them so. That sends a thread's first push, and any after its exit, down the slow
    /// path with no further check.
    pushes: Cell<usize>,
    pushes_allowed: Cell<usize>,
}

struct FlushAtExit;

per_thread! {
    static CACHE: Cache = Cache {
        own: [const { List::new() }; SizeClass::COUNT],
        foreign: [const { List::new() }; SizeClass::SMALL_COUNT],
    };
    static FLUSH_AT_EXIT: FlushAtExit = FlushAtExit;
}

#[inline(always)]
pub(super) fn take(class: SizeClass) -> NonNull<Block> {
    let cached = CACHE.with(|cache| cache.own(class).pop());
    cached.unwrap_or_else(|| refill(class))
}

/// # Safety
///
/// `block` is of this class, and the caller gives it up.
#[inline(always)]
pub(super) unsafe fn give(class: SizeClass, block: NonNull<Block>) {
    // SAFETY: passed on from the caller. A list that has no room does not take the block.
    unsafe {
        let is_kept = CACHE.with(
            #[inline(always)]
            |cache| cache.is_own(class, block) && cache.own(class).try_push(block),
        );
        if !is_kept {
            give_slowly(class, block);
        }
    }
}

/// The ABI tells the optimiser that it cannot unwind.
#[cold]
#[inline(never)]
extern "C" fn refill(class: SizeClass) -> NonNull<Block> {
    if !class.is_small() {
        return allocate(class.layout()).cast();
    }
    CACHE.with(|cache| {
        let (first, count) = depot::take(class, cache.taker());
        let list = cache.own(class);
        // SAFETY: the depot handed the whole chain over.
        list.head.set(unsafe { first.as_ref().next });
        list.set_length(class, count - 1);
        first
    })
}

/// # Safety
///
/// As for [`give`].
#[cold]
#[inline(never)]
unsafe extern "C" fn give_slowly(class: SizeClass, block: NonNull<Block>) {
    // SAFETY: passed on from the caller.
    CACHE.with(|cache| unsafe {
        let is_own = cache.is_own(class, block);
        let list = if is_own { cache.own(class) } else { &cache.foreign[class.index()] };
        if !list.try_push(block) {
            list.flush(class);
            block.write(Block { next: None });
            list.head.set(Some(block));
            list.set_length(class, 1);
        }
    });
}

impl Cache {
    #[inline(always)]
    fn own(&self, class: SizeClass) -> &List {
        &self.own[SizeClass::COUNT - 1 - class.index()]
    }

    #[inline(always)]
    fn taker(&self) -> Taker {
        ptr::from_ref(self).addr()
    }

    /// # Safety
    ///
    /// The caller owns `block`, which is of this class.
    #[inline(always)]
    unsafe fn is_own(&self, class: SizeClass, block: NonNull<Block>) -> bool {
        // SAFETY: passed on from the caller.
        !class.is_small() || unsafe { depot::last_taker(block) } == self.taker()
    }
}

impl List {
    const fn new() -> Self {
        Self { head: Cell::new(None), pushes: Cell::new(0), pushes_allowed: Cell::new(0) }
    }

    #[inline(always)]
    fn pop(&self) -> Option<NonNull<Block>> {
        let block = self.head.get()?;
        // SAFETY: rule 1: this list owns the block, and its first word is the link.
        self.head.set(unsafe { block.as_ref().next });
        self.pushes_allowed.update(|allowed| allowed.wrapping_add(1));
        Some(block)
    }

    /// # Safety
    ///
    /// As for [`give`].
    #[inline(always)]
    unsafe fn try_push(&self, block: NonNull<Block>) -> bool {
        if self.pushes == self.pushes_allowed {
            return false;
        }
        self.pushes.update(|pushes| pushes.wrapping_add(1));
        let next = self.head.replace(Some(block));
        // SAFETY: the caller gives the block up.
        unsafe { block.write(Block { next }) };
        true
    }

    /// Works out the room that is left. A thread that is exiting keeps nothing.
    fn set_length(&self, class: SizeClass, length: usize) {
        if FLUSH_AT_EXIT.try_with(|_| ()).is_err() {
            return self.flush(class);
        }
        let bytes = if class.is_small() { 2 * PAGE } else { LARGE_LIST_BYTES };
        self.set_room((bytes / class.size()).max(MIN_LIST_BLOCKS) - length);
    }

    fn set_room(&self, room: usize) {
        self.pushes.set(0);
        self.pushes_allowed.set(room);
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
        self.set_room(0);
    }
}

impl Drop for FlushAtExit {
    fn drop(&mut self) {
        CACHE.with(|cache| {
            SizeClass::all().for_each(|class| cache.own(class).flush(class));
            cache.foreign.iter().zip(SizeClass::all()).for_each(|(list, class)| list.flush(class));
        });
    }
}
