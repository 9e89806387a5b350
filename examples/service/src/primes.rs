//! The heavy work.

use std::ops::Range;

/// How many of `numbers` are prime, by trial division.
pub fn count(numbers: Range<u32>) -> usize {
    numbers.filter(|&number| is_prime(number)).count()
}

fn is_prime(number: u32) -> bool {
    number >= 2 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}
