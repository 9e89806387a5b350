//! The shared pages of small blocks.

use std::cell::Cell;
use std::mem;
use std::ptr::NonNull;

use super::Block;
use super::class::{MAX_ALIGN, SizeClass};
use super::region::{PAGE, Regions, align_down};
use crate::sync::global::Mutex;
use crate::sync::global::atomic::AtomicUsize;
use crate::sync::global::atomic::Ordering::Relaxed;

static DEPOT: Mutex<Depot> = Mutex::new(Depot {
    partial: [const { Vec::new() }; SizeClass::SMALL_COUNT],
    regions: Regions::new(),
});

struct Depot {
    /// For each class, the pages that have both free blocks and blocks on loan.
    partial: [Vec<NonNull<Page>>; SizeClass::SMALL_COUNT],
    regions: Regions,
}

// SAFETY: rule 3: the pages are reached only through the lock around the depot.
unsafe impl Send for Depot {}

/// Identifies a thread's cache.
pub(super) type Taker = usize;

/// The header of a page. Its blocks follow from `MAX_ALIGN` bytes in.
struct Page {
    /// Only a hint of where blocks are best reused, so it needs no lock and no ordering.
    last_taker: AtomicUsize,
    free: Cell<Option<NonNull<Block>>>,
    free_count: Cell<usize>,
    /// Where the page stands in `partial`, while it has free blocks.
    position: Cell<usize>,
}

/// # Safety
///
/// `block` is small.
#[inline(always)]
unsafe fn page_of(block: NonNull<Block>) -> NonNull<Page> {
    // SAFETY: small blocks are cut from regions.
    unsafe { align_down(block.cast(), PAGE).cast() }
}

/// # Safety
///
/// The caller owns `block`, which is small.
#[inline(always)]
pub(super) unsafe fn last_taker(block: NonNull<Block>) -> Taker {
    // SAFETY: rule 3: a page stays while one of its blocks is on loan.
    unsafe { (*page_of(block).as_ptr()).last_taker.load(Relaxed) }
}

fn blocks_per_page(class: SizeClass) -> usize {
    (PAGE - MAX_ALIGN) / class.size()
}

/// Hands over all the free blocks of one page: the first of the chain, and its length.
pub(super) fn take(class: SizeClass, taker: Taker) -> (NonNull<Block>, usize) {
    let mut depot = DEPOT.lock();
    if let Some(page) = depot.partial[class.index()].pop() {
        // SAFETY: rule 3: we hold the lock.
        let page = unsafe { page.as_ref() };
        page.last_taker.store(taker, Relaxed);
        return (page.free.take().expect("a partial page has blocks"), page.free_count.take());
    }
    let page = depot.regions.take_page();
    drop(depot);

    let count = blocks_per_page(class);
    let mut next = None;
    // SAFETY: nobody else knows this page yet, and the header and each block lie within it.
    unsafe {
        page.cast().write(Page {
            last_taker: taker.into(),
            free: Cell::new(None),
            free_count: Cell::new(0),
            position: Cell::new(0),
        });
        for index in (0..count).rev() {
            let block = page.add(MAX_ALIGN + index * class.size()).cast();
            block.write(Block { next });
            next = Some(block);
        }
    }
    (next.expect("a page holds several blocks"), count)
}

/// Returns each block of a chain to its page.
///
/// # Safety
///
/// The blocks came from [`take`] for this class, and the caller gives them up.
pub(super) unsafe fn give(class: SizeClass, first: NonNull<Block>) {
    let (size, whole_page) = (class.size(), blocks_per_page(class));
    let Depot { partial, regions } = &mut *DEPOT.lock();
    let partial = &mut partial[class.index()];
    let mut rest = Some(first);
    while let Some(run) = rest {
        // SAFETY: the caller owns the chain, and rule 3 gives us the headers of its pages and of
        // those in `partial`.
        unsafe {
            let address = page_of(run);
            // Neighbours in a chain mostly share a page, and are spliced in together.
            let (mut last, mut length) = (run, 1);
            // A recursion frees blocks in address order. Computing the next address, and only
            // checking it against the link, keeps each load from waiting for the one before.
            while last.as_ref().next.map(NonNull::as_ptr)
                == Some(last.as_ptr().wrapping_byte_add(size))
            {
                (last, length) = (last.byte_add(size), length + 1);
            }
            while let Some(next) = last.as_ref().next
                && page_of(next) == address
            {
                (last, length) = (next, length + 1);
            }
            let page = address.as_ref();
            rest = mem::replace(&mut last.as_mut().next, page.free.replace(Some(run)));
            if page.free_count.replace(page.free_count.get() + length) == 0 {
                page.position.set(partial.len());
                partial.push(address);
            }
            if page.free_count.get() == whole_page {
                let position = page.position.get();
                partial.swap_remove(position);
                if let Some(moved) = partial.get(position) {
                    moved.as_ref().position.set(position);
                }
                regions.give_page(address.cast());
            }
        }
    }
}
