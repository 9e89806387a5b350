//! How far a job has got, and how it ended.

use crate::failure::Try;

/// Where a [`Job`](crate::Job) is in its life. It only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobState {
    /// Lazy, and not yet started.
    New,
    /// Queued, running or suspended.
    Active,
    /// Its own work is done, and it waits for its children.
    Completing,
    /// Cancelled, and waiting for its children and clean-up.
    Cancelling,
    /// Ended after a cancellation or a panic.
    Cancelled,
    /// Ended normally.
    Completed,
}

/// How a job's body ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Value,
    Failure,
    Cancelled,
}

impl Outcome {
    #[inline]
    pub(crate) fn of<T>(result: &Try<T>) -> Self {
        match result {
            Ok(_) => Self::Value,
            Err(exception) if exception.is_plain_cancellation() => Self::Cancelled,
            Err(_) => Self::Failure,
        }
    }
}
