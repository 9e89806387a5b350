//! The inputs and the sequential steps that both entrants share.

use std::hint::black_box;
use std::iter;

/// Beneath this length a slice is sorted in one piece.
pub const SORTED_AT_ONCE: usize = 32;
pub const PHASES: u64 = 500;
pub const FORKS_PER_CLIENT: u64 = 10_000;

pub struct Node {
    pub value: u64,
    pub children: Option<(Box<Node>, Box<Node>)>,
}

impl Node {
    pub fn balanced(levels: u32) -> Self {
        let child = || Box::new(Self::balanced(levels - 1));
        Self { value: 1, children: (levels > 1).then(|| (child(), child())) }
    }

    /// Each node gives one side, at random, less than a fifth of its leaves.
    pub fn lopsided(leaves: u64) -> Self {
        fn grow(leaves: u64, random: &mut fastrand::Rng) -> Node {
            let children = (leaves > 1).then(|| {
                let few = random.u64(..leaves.div_ceil(5)).max(1);
                let left = if random.bool() { few } else { leaves - few };
                (Box::new(grow(left, random)), Box::new(grow(leaves - left, random)))
            });
            Node { value: 1, children }
        }
        grow(leaves, &mut fastrand::Rng::with_seed(1))
    }

    pub fn size(&self) -> u64 {
        1 + self.children.as_ref().map_or(0, |(left, right)| left.size() + right.size())
    }
}

/// The squares of the next row that the queens so far attack.
#[derive(Clone, Copy)]
pub struct Board {
    all: u32,
    columns: u32,
    rising: u32,
    falling: u32,
}

impl Board {
    pub fn new(size: u32) -> Self {
        Self { all: (1 << size) - 1, columns: 0, rising: 0, falling: 0 }
    }

    pub fn is_full(self) -> bool {
        self.columns == self.all
    }

    /// The squares of the next row that are safe, each as a bit, and how many there are.
    #[inline]
    pub fn safe_squares(self) -> ([u32; 16], usize) {
        let mut safe = self.all & !(self.columns | self.rising | self.falling);
        let (mut squares, mut count) = ([0; 16], 0);
        while safe != 0 {
            squares[count] = safe & safe.wrapping_neg();
            (count, safe) = (count + 1, safe & (safe - 1));
        }
        (squares, count)
    }

    #[inline]
    pub fn with_queen_at(self, square: u32) -> Self {
        let Self { all, columns, rising, falling } = self;
        Self {
            all,
            columns: columns | square,
            rising: (rising | square) << 1,
            falling: (falling | square) >> 1,
        }
    }
}

pub fn random_items(length: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(2);
    iter::repeat_with(|| random.u64(..)).take(length).collect()
}

/// The items below a pivot, and those above it.
#[inline(never)]
pub fn partition(items: &mut [u64]) -> (&mut [u64], &mut [u64]) {
    let last = items.len() - 1;
    items.swap(last / 2, last);
    let mut below = 0;
    for index in 0..last {
        items.swap(index, below);
        below += usize::from(items[below] < items[last]);
    }
    items.swap(below, last);
    let (left, right) = items.split_at_mut(below);
    (left, &mut right[1..])
}

/// Lines of 20 to 400 letters.
pub fn words(count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(3);
    (0..count).map(|_| (0..random.usize(20..400)).map(|_| random.lowercase()).collect()).collect()
}

#[inline(never)]
pub fn hash(text: &str) -> u64 {
    text.bytes().fold(0, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// Work with no await in it. It gives 1.
#[inline(never)]
pub fn leaf(steps: u64) -> u64 {
    black_box((0..steps).fold(1_u64, |state, step| (state ^ step).wrapping_mul(0x9e37_79b9)));
    1
}
