//! The allocator as a whole, through [`place`] and [`release`].

use std::ptr::NonNull;
use std::thread;

use super::{place, release};

/// A block that holds `N` copies of a number, and checks that it still does when it is released.
struct Stamped<A, const N: usize> {
    block: NonNull<(A, [usize; N])>,
    stamp: usize,
}

// SAFETY: rule 2: any thread may release a block.
unsafe impl<A, const N: usize> Send for Stamped<A, N> {}

impl<A: Default, const N: usize> Stamped<A, N> {
    fn new(stamp: usize) -> Self {
        let block = place(|| (A::default(), [stamp; N]));
        assert!(block.is_aligned());
        Self { block, stamp }
    }
}

impl<A, const N: usize> Drop for Stamped<A, N> {
    fn drop(&mut self) {
        // SAFETY: the block came from `place`, and is not used after this.
        unsafe {
            assert!(self.block.as_ref().1 == [self.stamp; N], "another block overlaps this one");
            release(self.block);
        }
    }
}

#[derive(Default)]
#[repr(align(64))]
struct CacheLine;

#[derive(Default)]
#[repr(align(256))]
struct Overaligned;

/// A block of one of the kinds: small, aligned, the largest small, large, and unpooled.
fn any_block(random: &mut fastrand::Rng) -> Box<dyn Send> {
    let stamp = random.usize(..);
    match random.u8(..6) {
        0 => Box::new(Stamped::<(), 1>::new(stamp)),
        1 => Box::new(Stamped::<(), 7>::new(stamp)),
        2 => Box::new(Stamped::<CacheLine, 9>::new(stamp)),
        3 => Box::new(Stamped::<(), 128>::new(stamp)),
        4 => Box::new(Stamped::<(), 129>::new(stamp)),
        _ => Box::new(Stamped::<Overaligned, 3>::new(stamp)),
    }
}

/// Releases half of `blocks`, at random, and makes as many again as there were at first.
fn churn(mut blocks: Vec<Box<dyn Send>>, seed: u64) -> Vec<Box<dyn Send>> {
    const BLOCKS: usize = if cfg!(miri) { 50 } else { 10_000 };
    let mut random = fastrand::Rng::with_seed(seed);
    random.shuffle(&mut blocks);
    blocks.truncate(BLOCKS / 2);
    blocks.resize_with(BLOCKS, || any_block(&mut random));
    blocks
}

#[test]
fn blocks_never_overlap_whichever_threads_make_and_release_them() {
    let mut batches = [(); 4].map(|()| Vec::new());
    for round in 0..10 {
        let mut seeds = 4 * round..;
        let threads = batches.map(|batch| {
            let seed = seeds.next().unwrap();
            thread::spawn(move || churn(churn(batch, seed), !seed))
        });
        batches = threads.map(|thread| thread.join().unwrap());
    }
}

#[test]
#[cfg_attr(any(cotask_no_frame_cache, cotask_loom, miri), ignore = "nothing is pooled")]
fn a_thread_reuses_the_block_that_it_released_last() {
    // No other test has these sizes, so no other thread takes from their pages.
    let small = || Stamped::<(), 33>::new(1).block;
    let large = || Stamped::<(), 3333>::new(1).block;
    assert_eq!((small(), large()), (small(), large()));
}
