//! What cancels a job, other than the job above it.

use std::sync::Arc;
use std::time::Instant;

use super::Node;
use crate::notify::event::{Event, Wait};
use crate::runtime::Alarm;
use crate::runtime::cell::TaskRef;

/// Any thread that runs beneath the job may look at this.
#[derive(Clone, Copy)]
#[repr(u8)] // A tag of its own is quicker to write and to match than one in a niche.
pub(crate) enum Trigger<'a> {
    /// The job is a started task, which its handles and its executor can cancel.
    Task(TaskRef<'a>),
    /// The job is that of a blocked thread, which gives up if nothing can wake it.
    Thread {
        is_stranded: bool,
    },
    /// Nothing, not even the job above.
    Shield,
    /// A condition that does not change during a poll.
    Flag(bool),
    /// For one child of a collect. `must_stop` is whether a sibling had failed before this poll.
    Sibling {
        must_stop: bool,
        siblings: &'a dyn Siblings,
    },
    /// A time on the job's clock. The body gets one more poll when it has passed.
    Deadline {
        time: Instant,
        /// The time was set for this poll, and is unlikely to pass in it.
        is_far_off: bool,
    },
    Signal(&'a dyn Signal),
}

/// The other children of a collect, some of which may be running on other threads.
pub(crate) trait Siblings: Sync {
    fn has_one_failed(&self) -> bool;

    /// A hint that one is waiting for a poll.
    fn is_one_woken(&self) -> bool;
}

/// A one-way flag that any thread may set.
pub(crate) trait Signal: Sync {
    fn has_fired(&self) -> bool;

    /// A future that wakes its waker only when the flag is set.
    fn alarm(&self) -> Alarm;

    /// If the job is the body of a scope, the node that the scope's children are under.
    fn scope_children(&self) -> Option<&Node> {
        None
    }
}

impl<S: AsRef<Event> + Send + Sync + 'static> Signal for Arc<S> {
    #[inline]
    fn has_fired(&self) -> bool {
        S::as_ref(self).is_set()
    }

    fn alarm(&self) -> Alarm {
        Box::pin(Wait::new(self.clone()))
    }
}

impl Trigger<'_> {
    /// Whether it has fired, as far as can be told without a clock.
    #[inline(always)]
    pub(super) fn is_set(&self) -> bool {
        match *self {
            Self::Task(task) => task.is_cancelled(),
            Self::Thread { is_stranded: flag }
            | Self::Flag(flag)
            | Self::Sibling { must_stop: flag, .. } => flag,
            Self::Shield | Self::Deadline { .. } => false,
            Self::Signal(signal) => signal.has_fired(),
        }
    }

    #[inline(always)]
    pub(super) fn has_fired(&self, now: impl FnOnce() -> Instant) -> bool {
        match *self {
            Self::Deadline { time, .. } => now() >= time,
            Self::Sibling { siblings, .. } => siblings.has_one_failed(),
            _ => self.is_set(),
        }
    }

    /// Whether [`Self::is_set`] stays false throughout this poll.
    #[inline(always)]
    pub(super) fn is_inert(&self) -> bool {
        matches!(
            self,
            Self::Flag(false) | Self::Sibling { must_stop: false, .. } | Self::Deadline { .. }
        )
    }

    /// Whether nothing can wake the job, so that it must not wait for what holds it.
    pub(super) fn is_stranded(&self) -> bool {
        match *self {
            Self::Task(task) => task.is_stranded(),
            Self::Thread { is_stranded } => is_stranded,
            _ => false,
        }
    }
}
