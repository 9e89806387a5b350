//! A job that serves one child of a collect after another, for as long as each ends at once.

use std::task::Waker;

use super::{ActiveJob, Home, NodeSlot, Rank, Root};
use crate::runtime::cell::CancelFlag;
use crate::runtime::job::Trigger;
use crate::runtime::tick;

/// What a shared job needs of the jobs above it, if there are any. Beneath another shared job it is
/// a copy of what that has.
#[derive(Clone, Copy)]
pub(crate) struct Ancestry<'a>(Option<Ancestors<'a>>);

#[derive(Clone, Copy)]
struct Ancestors<'a> {
    outer: &'a ActiveJob<'a>,
    root: &'a ActiveJob<'a>,
    watched: &'a ActiveJob<'a>,
    watch: Watch<'a>,
}

/// How to ask the watched job whether it is stopping.
#[derive(Clone, Copy)]
pub(super) enum Watch<'a> {
    Task(CancelFlag<'a>),
    Job,
}

impl<'a> Ancestry<'a> {
    #[inline(always)]
    pub(crate) fn of(outer: Option<&'a ActiveJob<'a>>) -> Self {
        #[inline(never)]
        fn watched_by<'a>(outer: &'a ActiveJob<'a>) -> &'a ActiveJob<'a> {
            if outer.is_winding_down() { outer } else { outer.watched() }
        }

        let Some(outer) = outer else { return Self(None) };
        let (root, watched) = match (&outer.rank, outer.shared) {
            (&Rank::Branch { root, watched, .. }, Some(watch)) => {
                return Self(Some(Ancestors { outer, root, watched, watch }));
            }
            (&Rank::Branch { root, .. }, None) => (root, watched_by(outer)),
            (Rank::Root(_), _) => (outer, outer),
        };
        let watch = match watched.trigger {
            Trigger::Task(task) => Watch::Task(task.cancel_flag()),
            _ => Watch::Job,
        };
        Self(Some(Ancestors { outer, root, watched, watch }))
    }

    /// If not, the outer job is not [stopping](ActiveJob::is_stopping).
    #[inline(always)]
    pub(crate) fn may_be_stopping(self) -> bool {
        #[inline(never)]
        fn is_stopping(job: &ActiveJob<'_>) -> bool {
            job.is_stopping()
        }

        match self.0 {
            Some(Ancestors { watch: Watch::Task(flag), .. }) => flag.is_set(),
            Some(Ancestors { watched, .. }) => is_stopping(watched),
            None => false,
        }
    }

    /// Whether there is a root, and no other above it on its thread's stack.
    #[inline(always)]
    pub(crate) fn is_in_outermost_root(self) -> bool {
        let Some(Ancestors { root, .. }) = self.0 else { return false };
        matches!(root.rank, Rank::Root(Root { enclosing: None, .. }))
    }
}

impl ActiveJob<'_> {
    /// Runs `work` in a shared job. The caller has ruled out [`Ancestry::may_be_stopping`].
    #[inline(always)]
    pub(crate) fn enter_shared<R>(
        ancestry: Ancestry<'_>,
        trigger: Trigger<'_>,
        node: &NodeSlot,
        waker: &Waker,
        work: impl FnOnce(&ActiveJob<'_>) -> R,
    ) -> R {
        tick::resume();
        let rank = match ancestry.0 {
            Some(Ancestors { outer, root, watched, .. }) => Rank::Branch { outer, root, watched },
            None => Rank::Root(Root::new(&Home::Hosted, None)),
        };
        let shared = ancestry.0.map(|ancestors| ancestors.watch);
        ActiveJob { shared, ..ActiveJob::new(rank, trigger, node, waker, false) }.enter(work)
    }
}
