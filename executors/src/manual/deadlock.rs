//! The report on tasks that cannot go on.

use std::error::Error;
use std::fmt;

use cotask_task::AsyncBacktrace;

/// Every task of a [`ManualExecutor`](crate::ManualExecutor) is suspended, with no timer set.
///
/// It prints where each of them is.
pub struct Deadlock {
    backtraces: Vec<AsyncBacktrace>,
}

impl Deadlock {
    pub(super) fn new(mut backtraces: Vec<AsyncBacktrace>) -> Self {
        // They come in order of address, which a replay would not repeat.
        backtraces.sort_by_cached_key(ToString::to_string);
        Self { backtraces }
    }

    /// Where each of the stuck tasks is suspended.
    pub fn backtraces(&self) -> &[AsyncBacktrace] {
        &self.backtraces
    }
}

impl fmt::Display for Deadlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "deadlock: nothing is queued, no timer is set, and no thread has woken a task",
        )?;
        self.backtraces.iter().try_for_each(|trace| write!(f, "\na task is stuck in:\n{trace}"))
    }
}

/// As `Display`, so that `unwrap` shows the backtraces.
impl fmt::Debug for Deadlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for Deadlock {}
