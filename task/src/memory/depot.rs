//! The shared pages of small blocks.

use std::ptr::NonNull;

use super::Block;
use super::class::{MAX_ALIGN, SizeClass};
use super::region::{PAGE, Regions, align_down};
use crate::sync::global::Mutex;

static DEPOT: Mutex<Depot> = Mutex::new(Depot {
    stocked: [const { Vec::new() }; SizeClass::COUNT],
    regions: Regions::new(),
});

struct Depot {
    /// For each class, the pages that have both free blocks and blocks on loan.
    stocked: [Vec<NonNull<Page>>; SizeClass::COUNT],
    regions: Regions,
}

// SAFETY: rule 3: the pages are reached only through the lock around the depot.
unsafe impl Send for Depot {}

/// The header of a page. Its blocks follow from `MAX_ALIGN` bytes in.
struct Page {
    free: Option<NonNull<Block>>,
    free_count: usize,
    /// Where the page stands in `stocked`, while it has free blocks.
    position: usize,
}

fn blocks_per_page(class: SizeClass) -> usize {
    (PAGE - MAX_ALIGN) / class.size()
}

/// Hands over all the free blocks of one page: the first of the chain, and its length.
pub(super) fn take(class: SizeClass) -> (NonNull<Block>, usize) {
    let mut depot = DEPOT.lock();
    if let Some(mut page) = depot.stocked[class.index()].pop() {
        // SAFETY: rule 3: we hold the lock.
        let page = unsafe { page.as_mut() };
        let first = page.free.take().expect("a stocked page has blocks");
        return (first, std::mem::take(&mut page.free_count));
    }
    let page = depot.regions.take_page();
    drop(depot);

    let count = blocks_per_page(class);
    let mut next = None;
    // SAFETY: nobody else knows this page yet, and the header and each block lie within it.
    unsafe {
        page.cast().write(Page { free: None, free_count: 0, position: 0 });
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
    let whole_page = blocks_per_page(class);
    let Depot { stocked, regions } = &mut *DEPOT.lock();
    let stocked = &mut stocked[class.index()];
    let mut rest = Some(first);
    while let Some(run) = rest {
        let address = align_down(run.cast(), PAGE).cast::<Page>();
        // SAFETY: the caller owns the chain, and rule 3 gives us the headers of its pages and of
        // those in `stocked`.
        unsafe {
            // Neighbours in a chain mostly share a page, and are spliced in together.
            let (mut last, mut length) = (run, 1);
            while let Some(next) = last.as_ref().next
                && align_down(next.cast(), PAGE) == address.cast()
            {
                (last, length) = (next, length + 1);
            }
            let page = &mut *address.as_ptr();
            rest = std::mem::replace(&mut last.as_mut().next, page.free.replace(run));
            if page.free_count == 0 {
                page.position = stocked.len();
                stocked.push(address);
            }
            page.free_count += length;
            if page.free_count == whole_page {
                let position = page.position;
                stocked.swap_remove(position);
                if let Some(moved) = stocked.get_mut(position) {
                    moved.as_mut().position = position;
                }
                regions.give_page(address.cast());
            }
        }
    }
}
