//! The job and the executor that the calling code is running in.
//!
//! # Ownership
//!
//! The `site` register is null, or points at the site of the innermost [`enter`] on this stack,
//! which puts the previous pointer back before it returns. So it is valid for any call made from
//! there.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use super::executor::fallback;
use super::job::Node;
use super::{Clock, ExecutorRef, tick};
use crate::frame::{AsyncBacktrace, NameFn};
use crate::registers::with_registers;
use crate::sync::with_replaced;

/// A job that is being polled. It has no [`Node`] until something needs one.
pub(crate) trait JobSource {
    fn node(&self) -> &Node;

    /// [`Self::node`], to keep.
    fn shared_node(&self) -> Arc<Node>;

    fn existing_node(&self) -> Option<&Node>;

    /// Whether it has been woken during this poll.
    fn is_woken(&self) -> bool {
        false
    }
}

/// One poll of one job.
pub(super) struct Site<'a> {
    pub(super) job: &'a dyn JobSource,
    rank: Rank<'a>,
}

enum Rank<'a> {
    Root(Root<'a>),
    /// Part of the job at this site, which is a root.
    Within(&'a Site<'a>),
}

/// One poll of a job that is not part of another: it decides the executor for all beneath it.
pub(super) struct Root<'a> {
    pub(super) home: &'a Home<'a>,
    /// When this poll was first found to be keeping something waiting.
    pub(super) overdue_since: Cell<Option<Instant>>,
    is_delivering: Cell<bool>,
    /// Where the thread was when it began this poll, if it was in another job.
    pub(super) outer: Option<&'a Site<'a>>,
}

/// Where a root job's children run.
#[derive(Clone, Copy)]
pub(crate) enum Home<'a> {
    /// On the executor of this started task.
    Executor(&'a ExecutorRef, &'static NameFn),
    /// On a blocked thread, whose executor is made on demand.
    Thread(fn() -> ExecutorRef, &'static NameFn),
    /// In place, on a queue that the job itself runs.
    Hosted,
}

impl<'a> Site<'a> {
    /// The site of the job that this one is part of, which may be itself.
    #[inline(always)]
    pub(super) fn root_site(&self) -> &Self {
        match self.rank {
            Rank::Root(_) => self,
            Rank::Within(root) => root,
        }
    }

    #[inline]
    pub(super) fn root(&self) -> &Root<'a> {
        match &self.root_site().rank {
            Rank::Root(root) => root,
            Rank::Within(_) => unreachable!("a site is only ever within a root"),
        }
    }
}

#[inline]
pub(super) fn with_current<R>(read: impl FnOnce(Option<&Site<'_>>) -> R) -> R {
    let site = with_registers(|registers| registers.site.get());
    // SAFETY: see the module's rule; the reference does not outlive this call.
    read(unsafe { site.cast::<Site<'_>>().as_ref() })
}

/// Runs `work` in `job`: a root with the given home, or else part of the current job.
#[inline(always)]
pub(crate) fn enter<R>(
    job: &dyn JobSource,
    home: Option<&Home<'_>>,
    work: impl FnOnce() -> R,
) -> R {
    if !matches!(home, Some(Home::Thread(..))) {
        tick::resume();
    }
    with_registers(
        #[inline(always)]
        |registers| {
            // SAFETY: see the module's rule; the reference does not outlive this call.
            let outer = unsafe { registers.site.get().cast::<Site<'_>>().as_ref() };
            let rank = match (home, outer) {
                (None, Some(outer)) => Rank::Within(outer.root_site()),
                _ => Rank::Root(Root {
                    home: home.unwrap_or(&Home::Hosted),
                    overdue_since: Cell::new(None),
                    is_delivering: Cell::new(false),
                    outer,
                }),
            };
            let site = Site { job, rank };
            with_replaced(&registers.site, (&raw const site).cast(), work)
        },
    )
}

/// The node of the nearest enclosing job.
pub(crate) fn current_node() -> Option<Arc<Node>> {
    with_current(|site| site.map(|site| site.job.shared_node()))
}

/// Whether the nearest enclosing job has been cancelled.
pub(crate) fn is_cancelled() -> bool {
    with_current(|site| site.is_some_and(|site| site.job.node().is_cancelled()))
}

/// Notes that a cancelled job is about to poll its body again, so that it can collect results.
pub(super) fn begin_delivery() {
    with_current(|site| site.map(|site| site.root().is_delivering.set(true)));
}

/// Whether [`begin_delivery`] has been called during this poll of the root.
pub(crate) fn is_delivering() -> bool {
    with_current(|site| site.is_some_and(|site| site.root().is_delivering.get()))
}

/// The executor that users see.
pub(crate) fn executor() -> Option<ExecutorRef> {
    with_current(|site| match *site?.root().home {
        Home::Executor(executor, _) => (!executor.is_stand_in()).then(|| executor.clone()),
        Home::Thread(executor, _) => Some(executor()),
        Home::Hosted => None,
    })
}

/// Where children and adopted work run. There is always somewhere.
pub(crate) fn home() -> ExecutorRef {
    with_current(|site| match site.map(|site| (*site.root().home, site.root_site().job)) {
        Some((Home::Executor(executor, _), _)) => executor.clone(),
        Some((Home::Thread(executor, _), _)) => executor(),
        Some((Home::Hosted, job)) => job.node().host(),
        None => fallback::executor(),
    })
}

/// Lends the executor's clock, if it has one of its own.
#[inline]
pub(crate) fn with_clock<R>(read: impl FnOnce(Option<&dyn Clock>) -> R) -> R {
    with_current(|site| match site.map(|site| *site.root().home) {
        Some(Home::Executor(executor, _)) => read(executor.borrow_clock()),
        _ => read(None),
    })
}

#[inline]
pub(crate) fn now() -> Instant {
    with_clock(|clock| clock.map_or_else(Instant::now, |clock| clock.now()))
}

/// Adds the started task that the caller is in to `trace`, and those that await it across hops.
pub(crate) fn complete_trace(trace: &mut AsyncBacktrace) {
    with_current(|site| {
        let Some(site) = site else { return };
        if let Home::Executor(_, name) | Home::Thread(_, name) = *site.root().home {
            trace.push(*name);
        }
        if let Some(node) = site.root_site().job.existing_node() {
            trace.extend(node.awaited_from());
        }
    });
}
