//! Functions of many shapes, to be linted with and without the attribute.

use core::fmt::Display;
use core::future::{Ready, ready};

#[cotask::task]
pub async fn unused(_first: String, _second: String, _: String, _number: u8, _: &str) {}

#[cotask::task]
pub async fn used(first: String, mut second: String, (left, right): (u8, u8)) -> String {
    second.push_str(&first);
    drop(first);
    format!("{second}{}", ready(left).await.max(right))
}

#[cotask::task]
pub async fn only_read(text: String, items: Vec<u8>) -> usize {
    text.len().max(items.len())
}

#[cotask::task]
pub async fn generic<T: Display + Send>(value: T, suffix: &(impl Display + Sync)) -> String {
    format!("{value}{suffix}")
}

#[cotask::task(scoped)]
pub async fn scoped<'text>(text: &'text str, other: &str, last: Option<&str>) -> &'text str {
    if other.is_empty() || last.is_none() { text } else { "" }
}

#[cotask::task]
pub async fn elided(text: &str) -> &str {
    ready(text).await.trim()
}

#[cotask::task]
#[must_use]
pub async fn gives_a_future() -> Ready<u8> {
    ready(1)
}

#[cotask::task]
pub async fn diverges() -> u8 {
    unimplemented!()
}

#[cotask::task]
pub async fn fallible(text: &str) -> Result<u8, core::num::ParseIntError> {
    const ONE: u8 = 1;
    Ok(ready(text).await.parse::<u8>()?.max(ONE))
}

#[derive(Debug)]
pub struct Counter(String);

impl Counter {
    #[cotask::task]
    pub async fn new() -> Self {
        Self(String::new())
    }

    #[cotask::task]
    pub async fn len(&self) -> usize {
        self.0.len()
    }

    #[cotask::task]
    pub async fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[cotask::task]
    pub async fn longer(mut self, other: &str) -> Self {
        self.0.push_str(other);
        self
    }
}

pub trait Named: Sync {
    #[cotask::task]
    async fn name(&self, language: &str) -> &str;

    #[cotask::task]
    async fn length(&self, _unused: String) -> usize {
        self.name("en").await.len()
    }
}
