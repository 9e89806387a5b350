//! An evaluator that does next to nothing, but has one arm that holds a buffer across an await.

use std::hint::black_box;

use crate::{Probe, Row};

pub enum Term {
    Number(u64),
    Sum(Box<Term>, Box<Term>),
    Read(String),
}

pub fn enter<const BYTES: usize>(row: Row) -> Row {
    row.cotask(|| time(|term| cotask::blocking_wait(tasks::value::<BYTES>(term, None))))
        .peer("async-recursion", || {
            time(|term| futures_lite::future::block_on(boxed::value::<BYTES>(term, None)))
        })
}

fn time(value: fn(&Term) -> u64) -> Probe {
    const LEAVES: u64 = 1 << 12;
    const PASSES: u64 = 50;
    fn tree(leaves: u64) -> Box<Term> {
        let half = || tree(leaves / 2);
        Box::new(if leaves == 1 { Term::Number(1) } else { Term::Sum(half(), half()) })
    }
    let term = Term::Sum(tree(LEAVES), Box::new(Term::Read("x".to_owned())));
    let pass = move |_| value(black_box(&term));
    Probe::timed(PASSES * (2 * LEAVES + 1), PASSES * (LEAVES + 1), move || {
        (0..PASSES).map(&pass).sum()
    })
}

macro_rules! evaluator {
    (#[$recursive:meta]) => {
        use super::{Term, black_box};

        /// `label` has a destructor, as some argument of a real evaluator does.
        #[$recursive]
        pub async fn value<const BYTES: usize>(term: &Term, label: Option<Box<u64>>) -> u64 {
            match term {
                Term::Number(number) => *number + label.map_or(0, |label| *label),
                Term::Sum(a, b) => value::<BYTES>(a, None).await + value::<BYTES>(b, None).await,
                Term::Read(name) => {
                    let mut buffer = [0_u8; BYTES];
                    let length = std::future::ready(black_box(&mut buffer).len()).await;
                    (name.len() + usize::from(buffer[length - 1])) as u64
                }
            }
        }
    };
}

mod tasks {
    evaluator!(#[cotask::task]);
}

mod boxed {
    evaluator!(#[async_recursion::async_recursion]);
}
