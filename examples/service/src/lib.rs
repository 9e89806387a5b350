//! An HTTP service that keeps its heavy work off tokio's threads.
//!
//! | Route | Answers |
//! |---|---|
//! | `GET /health` | `ok` |
//! | `GET /primes/{limit}` | how many primes are below `limit`, or 504 after the deadline |
//!
//! [`serve`] is the HTTP side, on axum. [`PoolCounter`] is the computing side, on a cotask pool.

mod counter;
mod http;
pub mod primes;

pub use counter::{Counter, PoolCounter};
pub use http::{RequestId, serve};
