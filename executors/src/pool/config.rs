//! How a pool's threads are set up.

use std::num::NonZero;
use std::thread::available_parallelism;

type Hook = Box<dyn Fn() + Send + Sync>;

pub(super) struct Config {
    pub(super) name: String,
    pub(super) stack_size: Option<usize>,
    pub(super) on_start: Option<Hook>,
    pub(super) on_stop: Option<Hook>,
    #[cfg(feature = "tokio")]
    pub(super) tokio: Option<tokio::runtime::Handle>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: "cotask-cpu".into(),
            stack_size: None,
            on_start: None,
            on_stop: None,
            #[cfg(feature = "tokio")]
            tokio: None,
        }
    }
}

/// The number of cores that the process may use, given its affinity and CPU quota.
pub(super) fn core_count() -> usize {
    available_parallelism().map_or(1, NonZero::get)
}
