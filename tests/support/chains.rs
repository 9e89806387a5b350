//! Chains of tasks.

use cotask::Task;

/// The sum of `1..=n`, in `n + 1` levels.
pub fn sum(n: usize) -> Task<usize> {
    Task::new(async move { if n == 0 { 0 } else { n + sum(n - 1).await } })
}

pub const fn triangle(n: usize) -> usize {
    n * (n + 1) / 2
}

/// `leaf`, with `depth` tasks above it that only await.
pub fn beneath<T: Send + 'static>(depth: usize, leaf: Task<T>) -> Task<T> {
    if depth == 0 { leaf } else { Task::new(async move { beneath(depth - 1, leaf).await }) }
}
