//! Timers. They follow the executor's [`Clock`](crate::Clock), or the system's if it has none.

mod interval;
mod retry;
mod sleep;
mod timeout;

pub use interval::{Interval, Tick, interval};
pub use retry::{Backoff, Retry, retry};
pub use sleep::{Sleep, now, sleep, sleep_until};
pub use timeout::{Timeout, timeout, timeout_at};
