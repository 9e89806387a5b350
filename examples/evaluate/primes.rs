//! Counts primes by divide and conquer.

use std::ops::Range;

use cotask::{ExecutorRef, Task};

/// A range this short is not worth splitting.
const GRAIN: u64 = 4096;

/// Starts one half of the range on `executor`, and counts the other half meanwhile.
pub fn count(range: Range<u64>, executor: ExecutorRef) -> Task<usize> {
    Task::new(async move {
        if range.end - range.start <= GRAIN {
            return range.filter(|&n| is_prime(n)).count();
        }
        let middle = range.start.midpoint(range.end);
        let upper = executor.spawn(count(middle..range.end, executor.clone()));
        count(range.start..middle, executor).await + upper.await
    })
}

fn is_prime(n: u64) -> bool {
    n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}
