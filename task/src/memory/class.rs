//! Rounds sizes into the classes that are pooled.

use std::alloc::Layout;

use crate::sync::MODELLING;

const POOLING: bool = !(cfg!(cotask_no_frame_cache) || cfg!(miri) || MODELLING);

/// The strictest alignment that is pooled.
pub(super) const MAX_ALIGN: usize = 64;
/// Sizes up to this are cut from pages, in steps of `SMALL_STEP`.
const MAX_SMALL: usize = 1024;
const SMALL_STEP: usize = 8;
/// Larger sizes, up to this, are single allocations, in four steps to each doubling.
const MAX_LARGE: usize = 1 << 20;
const LARGE_STEPS: usize = 4;

/// Blocks of one size. A multiple of an alignment rounds to a class that is one too.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct SizeClass(usize);

impl SizeClass {
    pub(super) const SMALL_COUNT: usize = MAX_SMALL / SMALL_STEP;
    pub(super) const COUNT: usize =
        Self::SMALL_COUNT + LARGE_STEPS * (MAX_LARGE / MAX_SMALL).ilog2() as usize;

    #[inline(always)]
    pub(super) const fn of(layout: Layout) -> Option<Self> {
        let size = layout.size();
        if !POOLING || layout.align() > MAX_ALIGN || size > MAX_LARGE {
            return None;
        }
        if size <= MAX_SMALL {
            return Some(Self((size - 1) / SMALL_STEP));
        }
        let doublings = ((size - 1) / MAX_SMALL).ilog2() as usize;
        let base = MAX_SMALL << doublings;
        let step = (size - 1 - base) / (base / LARGE_STEPS);
        Some(Self(Self::SMALL_COUNT + doublings * LARGE_STEPS + step))
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    #[inline(always)]
    pub(super) const fn index(self) -> usize {
        self.0
    }

    pub(super) const fn is_small(self) -> bool {
        self.0 < Self::SMALL_COUNT
    }

    pub(super) const fn size(self) -> usize {
        if self.is_small() {
            return (self.0 + 1) * SMALL_STEP;
        }
        let large = self.0 - Self::SMALL_COUNT;
        let base = MAX_SMALL << (large / LARGE_STEPS);
        base + (large % LARGE_STEPS + 1) * (base / LARGE_STEPS)
    }

    /// The layout of a large block.
    pub(super) fn layout(self) -> Layout {
        Layout::from_size_align(self.size(), MAX_ALIGN).expect("classes are of modest size")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class_of(size: usize, align: usize) -> Option<SizeClass> {
        SizeClass::of(Layout::from_size_align(size, align).unwrap())
    }

    #[test]
    #[cfg_attr(any(cotask_no_frame_cache, cotask_loom, miri), ignore = "nothing is pooled")]
    fn a_type_gets_the_smallest_class_that_holds_it_and_that_keeps_its_alignment() {
        for align in [8, 16, 32, MAX_ALIGN] {
            for size in (align..=MAX_LARGE).step_by(align) {
                let class = class_of(size, align).unwrap();
                assert!(class.index() < SizeClass::COUNT);
                assert!(class.size() >= size && class.size().is_multiple_of(align), "{size}");
                assert!(class.index() == 0 || SizeClass(class.index() - 1).size() < size, "{size}");
                assert!(class.size() - size <= size / LARGE_STEPS, "{size}");
            }
        }
    }

    #[test]
    fn what_is_too_large_or_too_strictly_aligned_has_no_class() {
        assert!(class_of(MAX_LARGE + 8, 8).is_none());
        assert!(class_of(2 * MAX_ALIGN, 2 * MAX_ALIGN).is_none());
    }
}
