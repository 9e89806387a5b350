//! Large allocations that are cut into pages, and given back when idle.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::ptr::NonNull;

use super::allocate;

pub(super) const PAGE: usize = 16 << 10;
/// The size of a huge page, so that a deep recursion pays one fault for each region.
const REGION: usize = PAGE * PageSet::BITS as usize;
const LAYOUT: Layout = match Layout::from_size_align(REGION, REGION) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};
/// Empty regions that are kept for the next spike.
const SPARE_REGIONS: usize = 2;
/// Bounds the idle memory that a few surviving frames can keep resident in their regions.
const MAX_IDLE_PAGES: u32 = 512;

/// One bit for each page of a region.
type PageSet = u128;

pub(super) struct Regions {
    /// The regions that have unused pages. The lowest is used first, so the rest can empty.
    open: BTreeMap<NonNull<u8>, Region>,
    allocated: usize,
    empty: usize,
    idle_pages: u32,
}

#[derive(Default)]
struct Region {
    unused: PageSet,
    /// The unused pages that have been written to, and so are resident.
    idle: PageSet,
}

pub(super) fn align_down(pointer: NonNull<u8>, alignment: usize) -> NonNull<u8> {
    pointer.map_addr(|address| {
        NonZero::new(address.get() & !(alignment - 1)).expect("no region starts at 0")
    })
}

impl Regions {
    pub(super) const fn new() -> Self {
        Self { open: BTreeMap::new(), allocated: 0, empty: 0, idle_pages: 0 }
    }

    pub(super) fn take_page(&mut self) -> NonNull<u8> {
        if self.open.is_empty() {
            self.add_region();
        }
        let mut entry = self.open.first_entry().expect("a region is open");
        let base = *entry.key();
        let region = entry.get_mut();
        let index = region.unused.trailing_zeros();
        let page = 1 << index;
        self.empty -= usize::from(region.unused == PageSet::MAX);
        self.idle_pages -= (region.idle & page).count_ones();
        region.unused &= !page;
        region.idle &= !page;
        if region.unused == 0 {
            entry.remove();
        }
        // SAFETY: the index is that of a page of this region.
        unsafe { base.add(index as usize * PAGE) }
    }

    /// # Safety
    ///
    /// `page` came from [`Self::take_page`], and nothing in it is used again.
    pub(super) unsafe fn give_page(&mut self, page: NonNull<u8>) {
        let base = align_down(page, REGION);
        let page = 1 << ((page.addr().get() - base.addr().get()) / PAGE);
        let region = self.open.entry(base).or_default();
        region.unused |= page;
        region.idle |= page;
        self.idle_pages += 1;
        if region.unused == PageSet::MAX {
            if self.empty < SPARE_REGIONS {
                self.empty += 1;
            } else {
                self.idle_pages -= region.idle.count_ones();
                self.open.remove(&base);
                self.allocated -= 1;
                // SAFETY: no page of the region is in use. It was allocated with `LAYOUT`. The
                // advice comes first, because an allocator may keep freed memory resident.
                unsafe {
                    advise(base, REGION, Advice::Discard);
                    alloc::dealloc(base.as_ptr(), LAYOUT);
                }
            }
        }
        if self.idle_pages > MAX_IDLE_PAGES {
            self.discard_idle_pages();
        }
    }

    fn add_region(&mut self) {
        let base = allocate(LAYOUT);
        if self.allocated > 0 {
            // SAFETY: the region is ours, and holds nothing yet.
            unsafe { advise(base, REGION, Advice::HugePages) };
        }
        self.allocated += 1;
        self.empty += 1;
        self.open.insert(base, Region { unused: PageSet::MAX, idle: 0 });
    }

    fn discard_idle_pages(&mut self) {
        for (base, region) in &mut self.open {
            while region.idle != 0 {
                let first = region.idle.trailing_zeros();
                let count = (region.idle >> first).trailing_ones();
                region.idle &= PageSet::MAX.checked_shl(first + count).unwrap_or(0);
                // SAFETY: these pages lie in the region and are unused.
                unsafe {
                    advise(base.add(first as usize * PAGE), count as usize * PAGE, Advice::Discard);
                }
            }
        }
        self.idle_pages = 0;
    }
}

enum Advice {
    HugePages,
    Discard,
}

/// Advice only: where the system takes none, everything works the same.
///
/// # Safety
///
/// The range is owned by the caller, and its contents may be lost.
#[cfg(target_os = "linux")]
unsafe fn advise(start: NonNull<u8>, length: usize, advice: Advice) {
    let advice = match advice {
        Advice::HugePages => libc::MADV_HUGEPAGE,
        Advice::Discard => libc::MADV_DONTNEED,
    };
    // SAFETY: `sysconf` has no preconditions.
    let system_page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    // The kernel would round a shorter length up, into a page that may be in use.
    let length = length - length % system_page;
    // SAFETY: the caller owns the range. A start that is not on a system page is refused.
    unsafe { libc::madvise(start.as_ptr().cast(), length, advice) };
}

#[cfg(not(target_os = "linux"))]
unsafe fn advise(_start: NonNull<u8>, _length: usize, _advice: Advice) {}
