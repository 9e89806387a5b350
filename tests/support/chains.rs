//! Chains of tasks.

use cotask::{Task, task};

/// More levels of direct awaits than the trampoline polls on the native stack.
/// What is beneath so many is polled by its driver.
pub const TRAMPOLINED_DEPTH: usize = super::scaled(if cfg!(debug_assertions) { 400 } else { 2500 });

/// The sum of `1..=n`, in `n + 1` levels of direct awaits.
#[task]
pub async fn sum(n: usize) -> usize {
    if n == 0 { 0 } else { n + sum(n - 1).await }
}

pub const fn triangle(n: usize) -> usize {
    n * (n + 1) / 2
}

/// `leaf`, with `depth` tasks above it that only await, and do so directly.
pub fn beneath<T: Send + 'static>(depth: usize, leaf: Task<T>) -> Task<T> {
    if depth == 0 {
        leaf
    } else {
        cotask::task_block!(async move { beneath(depth - 1, leaf).await })
    }
}

/// [`beneath`], with awaits that are not direct.
pub fn nested<T: Send + 'static>(depth: usize, leaf: Task<T>) -> Task<T> {
    if depth == 0 { leaf } else { Task::new(async move { nested(depth - 1, leaf).await }) }
}
