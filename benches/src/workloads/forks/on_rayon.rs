//! The workloads, on rayon.

use std::hint::black_box;

use rayon::join;
use rayon::prelude::*;

use super::problems::{
    Board, FORKS_PER_CLIENT, Node, PHASES, SORTED_AT_ONCE, hash, leaf, partition,
};

pub fn fib(&n: &u64) -> u64 {
    fn node(n: u64) -> u64 {
        if n < 2 {
            return n;
        }
        let (a, b) = join(|| node(n - 1), || node(n - 2));
        a + b
    }
    node(n)
}

pub fn total(node: &Node) -> u64 {
    let Some((left, right)) = &node.children else { return node.value };
    let (a, b) = join(|| total(left), || total(right));
    node.value + a + b
}

pub fn skynet(&size: &u64) -> u64 {
    fn node(first: u64, size: u64) -> u64 {
        if size == 1 {
            return first;
        }
        (0..10_u32).into_par_iter().map(|i| node(first + u64::from(i) * size / 10, size / 10)).sum()
    }
    node(0, size)
}

pub fn queens(&size: &u32) -> u64 {
    fn node(board: Board) -> u64 {
        if board.is_full() {
            return 1;
        }
        let (squares, count) = board.safe_squares();
        squares[..count].par_iter().map(|&square| node(board.with_queen_at(square))).sum()
    }
    node(Board::new(size))
}

pub fn sorted(items: &[u64]) -> u64 {
    fn sort(items: &mut [u64]) {
        if items.len() <= SORTED_AT_ONCE {
            return items.sort_unstable();
        }
        let (left, right) = partition(items);
        join(|| sort(left), || sort(right));
    }
    let mut items = items.to_vec();
    sort(&mut items);
    assert!(items.is_sorted());
    items[0]
}

pub fn hashes(words: &[String]) -> u64 {
    let hashes: Vec<u64> = words.par_iter().map(|word| hash(word)).collect();
    hashes.into_iter().fold(0, u64::wrapping_add)
}

pub fn two_leaves(&steps: &u64) -> u64 {
    let (a, b) = join(|| leaf(steps), || leaf(steps));
    a + b
}

pub fn phases(steps: &u64) -> u64 {
    (0..PHASES).map(|_| two_leaves(steps)).sum()
}

pub fn requests(&clients: &u64) -> u64 {
    (0..clients).into_par_iter().map(|_| tiny_forks(&FORKS_PER_CLIENT)).sum()
}

pub fn tiny_forks(&count: &u64) -> u64 {
    (0..count).map(|_| join(|| black_box(1), || black_box(2))).map(|(a, b)| a + b).sum()
}
