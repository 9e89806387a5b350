//! A library that tolerates nothing, and has no prelude for the expansion to lean on.

#![no_implicit_prelude]
#![forbid(unsafe_code, unused, missing_docs, rust_2018_idioms, let_underscore_drop)]
#![forbid(single_use_lifetimes, unused_lifetimes, unused_qualifications, unused_results)]

use ::cotask::task;
use ::std::marker::Sync;
use ::std::string::String;

/// Owned.
#[task]
pub async fn sum(n: u64) -> u64 {
    if n == 0 { 0 } else { n + sum(n - 1).await }
}

/// A block.
pub fn length(text: &str) -> ::cotask::ScopedTask<'_, usize> {
    ::cotask::task_block!(async move { length(text).await })
}

/// Generic, with a pattern and an argument that is only held.
#[task]
pub async fn first<T>((first, _): (T, T), _guard: String) -> T {
    first
}

/// With and without a body.
pub trait Named: Sync {
    /// Borrows.
    #[task]
    async fn name(&self, language: &str) -> &str;

    /// Awaits a task that borrows.
    #[task]
    async fn length(&self) -> usize {
        self.name("en").await.len()
    }
}
