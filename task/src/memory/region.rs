//! Large allocations that are cut into pages, and given back when idle.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::mem;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use super::allocate;

pub(super) const PAGE: usize = 16 << 10;
/// The size of a huge page, so that a region can cost one page fault.
const REGION: usize = PAGE * PageSet::BITS as usize;
const LAYOUT: Layout = match Layout::from_size_align(REGION, REGION) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};
/// Empty regions that are kept for the next spike.
const SPARE_REGIONS: usize = 2;
/// Bounds the idle memory that a few surviving frames can keep resident in their regions.
const MAX_IDLE_PAGES: u32 = 512;

/// Growing again this soon after shrinking earns huge pages. A first spike does without: on a
/// virtual machine, a huge page that has long been free can cost several times as much as small
/// ones.
const RECURRING: Duration = Duration::from_secs(1);

/// One bit for each page of a region.
type PageSet = u128;

/// Hands out pages, and takes them back.
pub(super) struct Regions {
    /// The regions that have unused pages. The lowest is used first, so the rest can empty.
    open: BTreeMap<NonNull<u8>, Region>,
    /// When a region last went back to the allocator. It is `None` where there is no `madvise`.
    last_freed: Option<Instant>,
    /// How many of the open regions have no page in use.
    empty: usize,
    /// The total of their `idle` sets.
    idle_pages: u32,
}

#[derive(Default)]
struct Region {
    unused: PageSet,
    /// The unused pages that have been written to, and so are resident.
    idle: PageSet,
}

/// The start of the page or region that `pointer` is in.
///
/// # Safety
///
/// `pointer` is in a region, and `alignment` is `PAGE` or `REGION`.
#[inline(always)]
pub(super) unsafe fn align_down(pointer: NonNull<u8>, alignment: usize) -> NonNull<u8> {
    // SAFETY: the result is at or above the start of a region, which is not null.
    unsafe {
        NonNull::new_unchecked(pointer.as_ptr().map_addr(|address| address & !(alignment - 1)))
    }
}

impl Regions {
    pub(super) const fn new() -> Self {
        Self { open: BTreeMap::new(), last_freed: None, empty: 0, idle_pages: 0 }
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
        // SAFETY: the page is in a region.
        let base = unsafe { align_down(page, REGION) };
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
                self.last_freed = cfg!(target_os = "linux").then(Instant::now);
                // SAFETY: no page of the region is in use. It was allocated with `LAYOUT`. The
                // discard comes first, because an allocator may keep freed memory resident.
                unsafe {
                    discard(base, PageSet::MAX);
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
        if self.last_freed.is_some_and(|freed| freed.elapsed() < RECURRING) {
            // SAFETY: the region is ours, and holds nothing yet.
            unsafe { advise(base, REGION, Advice::HugePages) };
        }
        self.empty += 1;
        self.open.insert(base, Region { unused: PageSet::MAX, idle: 0 });
    }

    fn discard_idle_pages(&mut self) {
        for (base, region) in self.open.iter_mut().filter(|(_, region)| region.idle != 0) {
            // SAFETY: idle pages are unused.
            unsafe { discard(*base, mem::take(&mut region.idle)) };
        }
        self.idle_pages = 0;
    }
}

/// Gives the memory of `pages` back to the system.
///
/// # Safety
///
/// `base` is the start of a region, and those pages of it are unused.
unsafe fn discard(base: NonNull<u8>, mut pages: PageSet) {
    // Otherwise the system would, in time, fill the gaps again to make a huge page of the region.
    // SAFETY: the region is the caller's, and this advice loses nothing.
    unsafe { advise(base, REGION, Advice::SmallPages) };
    while pages != 0 {
        let first = pages.trailing_zeros();
        let count = (pages >> first).trailing_ones();
        pages &= PageSet::MAX.checked_shl(first + count).unwrap_or(0);
        // SAFETY: these pages lie in the region and are unused.
        unsafe { advise(base.add(first as usize * PAGE), count as usize * PAGE, Advice::Discard) };
    }
}

enum Advice {
    HugePages,
    SmallPages,
    Discard,
}

/// Advice only: where the system takes none, everything works the same.
///
/// # Safety
///
/// The range is owned by the caller. With [`Advice::Discard`], its contents may be lost.
#[cfg(target_os = "linux")]
unsafe fn advise(start: NonNull<u8>, length: usize, advice: Advice) {
    let advice = match advice {
        Advice::HugePages => libc::MADV_HUGEPAGE,
        Advice::SmallPages => libc::MADV_NOHUGEPAGE,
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const PAGES_PER_REGION: usize = PageSet::BITS as usize;

    /// Regions whose memory is freed when the test ends.
    struct Fixture(Regions);

    impl Fixture {
        /// Takes pages, and writes its own address all over each.
        fn take(&mut self, count: usize) -> Vec<NonNull<u8>> {
            let pages = Vec::from_iter((0..count).map(|_| self.0.take_page()));
            // SAFETY: the pages are ours.
            pages.iter().for_each(|&page| unsafe { words(page).as_mut() }.fill(page.addr().get()));
            pages
        }

        /// Checks that each page is as `take` left it, and gives it back.
        fn give(&mut self, pages: impl IntoIterator<Item = NonNull<u8>>) {
            for page in pages {
                // SAFETY: each test gives back each page that it took, once.
                unsafe {
                    assert!(words(page).as_ref().iter().all(|&word| word == page.addr().get()));
                    self.0.give_page(page);
                }
            }
        }
    }

    impl Drop for Fixture {
        fn drop(&mut self) {
            // SAFETY: `add_region` allocated them, and the test is over.
            self.0.open.keys().for_each(|base| unsafe { alloc::dealloc(base.as_ptr(), LAYOUT) });
        }
    }

    fn words(page: NonNull<u8>) -> NonNull<[usize]> {
        NonNull::slice_from_raw_parts(page.cast(), PAGE / size_of::<usize>())
    }

    #[test]
    fn pages_are_aligned_and_distinct_and_only_the_spare_regions_outlast_them() {
        let mut regions = Fixture(Regions::new());
        let pages = regions.take(5 * PAGES_PER_REGION);
        assert!(pages.iter().all(|page| page.addr().get().is_multiple_of(PAGE)));
        assert_eq!(BTreeSet::from_iter(&pages).len(), pages.len());
        regions.give(pages);
        assert_eq!((regions.0.open.len(), regions.0.empty), (SPARE_REGIONS, SPARE_REGIONS));
    }

    #[test]
    fn the_lowest_unused_page_is_taken_first() {
        let mut regions = Fixture(Regions::new());
        let mut pages = regions.take(2 * PAGES_PER_REGION);
        pages.sort();
        let freed = [pages.remove(200), pages.remove(3)];
        regions.give(freed);
        let again = regions.take(2);
        assert_eq!(again, [freed[1], freed[0]]);
        regions.give(pages.into_iter().chain(again));
    }

    #[test]
    fn discarding_bounds_the_idle_pages_and_spares_their_neighbours() {
        let mut regions = Fixture(Regions::new());
        let pages = regions.take(8 * PAGES_PER_REGION);
        let (survivors, rest): (Vec<_>, _) =
            pages.into_iter().partition(|page| (page.addr().get() / PAGE).is_multiple_of(7));
        regions.give(rest);
        let idle = regions.0.open.values().map(|region| region.idle.count_ones()).sum::<u32>();
        assert!(idle == regions.0.idle_pages && idle <= MAX_IDLE_PAGES, "{idle} idle pages");
        regions.give(survivors);
    }
}
