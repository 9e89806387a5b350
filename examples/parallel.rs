//! Finds the longest repeat in a text, by sorting its suffixes in parallel.
//!
//! ```text
//! cargo run --release --example parallel
//! ```
//!
//! The text and the suffixes belong to `main`, which is not async. The forks only borrow them, so
//! nothing is copied and there is no `Arc`.

use std::time::Instant;

use cotask::{CpuThreadPool, fork_join, fork_reduce, task};

/// A quicksort. A fork that nobody steals is cheap, so it forks all the way down.
#[task]
async fn sort(suffixes: &mut [&[u8]]) {
    if suffixes.len() > 1 {
        let (lower, _, upper) = suffixes.select_nth_unstable(suffixes.len() / 2);
        fork_join(sort(lower), sort(upper)).await;
    }
}

/// The start that two suffixes share.
#[derive(Default)]
struct Repeat<'a> {
    length: usize,
    suffixes: [&'a [u8]; 2],
}

/// The longest repeat is shared by two suffixes that are next to each other when sorted.
async fn longest_repeat<'a>(sorted: &[&'a [u8]]) -> Repeat<'a> {
    let repeats = sorted.windows(2).map(|pair| async move {
        let length = pair[0].iter().zip(pair[1]).take_while(|(a, b)| a == b).count();
        Repeat { length, suffixes: [pair[0], pair[1]] }
    });
    fork_reduce(repeats, Repeat::default, |a, b| if b.length > a.length { b } else { a }).await
}

/// Random bases, with one passage that occurs twice between different neighbours.
fn genome() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = Vec::from_iter((0..200_000).map(|_| b"ACGT"[random.usize(..4)]));
    text.copy_within(1000..1064, 150_000);
    (text[999], text[1064], text[149_999], text[150_064]) = (b'A', b'A', b'C', b'C');
    text
}

fn main() {
    let pool = CpuThreadPool::global();
    let text = genome();
    let mut suffixes = Vec::from_iter((0..text.len()).map(|start| &text[start..]));

    let began = Instant::now();
    pool.block_on(sort(&mut suffixes));
    println!("sorted {} suffixes in {:.1?}", suffixes.len(), began.elapsed());

    let repeat = pool.block_on(longest_repeat(&suffixes));
    let [a, b] = repeat.suffixes.map(|suffix| text.len() - suffix.len());
    println!("the longest repeat has {} letters, at {} and {}", repeat.length, a.min(b), a.max(b));
}
