#![deny(unused_variables, unused_mut)]

use cotask::{blocking_wait, task};

#[task] async fn used(mut a: String, mut b: String, mut n: usize) { n += 1; a.reserve(n); b.clear(); }
#[task] async fn first(a: String) {} //~ unused variable: `a`
#[task] async fn second(_a: String, b: String) {} //~ unused variable: `b`
#[task] async fn number(n: u8) {} //~ unused variable: `n`
#[task] async fn constant(mut a: String) -> usize { a.len() } //~ does not need to be mutable

fn main() {
    blocking_wait(used(String::new(), String::new(), 0));
}
