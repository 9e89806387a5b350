//! What a branch needs to know of the jobs above it, without a walk through them.

use super::{ActiveJob, Rank};
use crate::runtime::cell::CancelFlag;
use crate::runtime::job::Trigger;
use crate::sync::global::atomic::Ordering::Relaxed;

/// Nested branches share one, for as long as the jobs between them are transparent.
pub(crate) struct Ancestry<'a> {
    pub(super) root: &'a ActiveJob<'a>,
    /// The nearest job above that is not transparent.
    pub(super) watched: &'a ActiveJob<'a>,
    /// Present if that job is a started task, and is not winding down.
    cancel_flag: Option<CancelFlag<'a>>,
    is_in_outermost_root: bool,
}

/// The job that a branch is directly beneath, and the branch's ancestry.
#[derive(Clone, Copy)]
pub(crate) struct Above<'a> {
    pub(super) outer: &'a ActiveJob<'a>,
    pub(super) ancestry: &'a Ancestry<'a>,
}

impl<'a> Ancestry<'a> {
    #[inline]
    fn beneath(watched: &'a ActiveJob<'a>) -> Self {
        let cancel_flag = match watched.trigger {
            Trigger::Task(task) if !watched.is_winding_down() => Some(task.cancel_flag()),
            _ => None,
        };
        let is_in_outermost_root = watched.root().enclosing.is_none();
        Self { root: watched.root_job(), watched, cancel_flag, is_in_outermost_root }
    }
}

impl Above<'_> {
    /// Lends what is above a branch of `outer`.
    #[inline(always)]
    pub(crate) fn with<R>(
        outer: Option<&ActiveJob<'_>>,
        borrower: impl FnOnce(Option<Above<'_>>) -> R,
    ) -> R {
        let own;
        borrower(match outer {
            None => None,
            Some(outer @ &ActiveJob { rank: Rank::Branch(above), .. })
                if outer.is_transparent.load(Relaxed) =>
            {
                Some(Above { outer, ..above })
            }
            Some(outer) => {
                own = Ancestry::beneath(outer);
                Some(Above { outer, ancestry: &own })
            }
        })
    }

    /// If not, the outer job is not [stopping](ActiveJob::is_stopping).
    #[inline(always)]
    pub(crate) fn may_be_stopping(self) -> bool {
        #[inline(never)]
        fn is_stopping(job: &ActiveJob<'_>) -> bool {
            job.is_stopping()
        }

        self.ancestry
            .cancel_flag
            .map_or_else(|| is_stopping(self.ancestry.watched), CancelFlag::is_set)
    }

    /// Whether the root was entered with no other job on its thread's stack.
    #[inline(always)]
    pub(crate) fn is_in_outermost_root(self) -> bool {
        self.ancestry.is_in_outermost_root
    }
}
