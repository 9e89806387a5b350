//! Decides when a job polls its body, and when a cancellation drops it.

use super::{ActiveJob, Node};
use crate::frame;
use crate::runtime::preempt;

/// How many polls a cancelled job gives its hidden holds to show that they are still awaited. A
/// foreign combinator may need several to get round to one child.
const PATIENCE: u8 = u8::MAX;

#[must_use]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    PollBody,
    Suspend,
    DropBody,
}

/// What a job remembers between polls.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    phase: Phase,
    /// Its own trigger has fired, and it has acted on that.
    is_stopped: bool,
    held: Held,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Fresh,
    Suspended,
    /// It was made to yield, which is no suspension. So it resumes even if it is cancelled.
    Preempted,
    /// As above, but it was cancelled by then. The next forced yield ends it.
    PreemptedForLastTime,
    /// Cancelled and held. The count is of the polls in a row that have reached no hold.
    WindingDown(u8),
    /// A job above is winding down, and nothing holds this one. It leaves its body alone, in case
    /// that job only borrows it and now ends. Another such poll shows that a sibling is awaited,
    /// which may need something that the body has, so the body is dropped then.
    Frozen,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    No,
    /// By a future that the last poll reached.
    Surely,
    /// By a hidden hold, or by one that tokio's `select!` passed over for want of budget.
    Perhaps,
}

impl Progress {
    pub(super) const FRESH: Self = Self { phase: Phase::Fresh, is_stopped: false, held: Held::No };

    #[inline(always)]
    pub(super) fn is_fresh(self) -> bool {
        self.phase == Phase::Fresh
    }

    #[inline]
    pub(super) fn is_held(self) -> bool {
        self.held != Held::No
    }

    #[inline]
    pub(super) fn was_preempted(self) -> bool {
        matches!(self.phase, Phase::Preempted | Phase::PreemptedForLastTime)
    }

    #[inline]
    pub(super) fn is_stopped(self) -> bool {
        self.is_stopped
    }

    /// Acts as if the trigger had fired.
    pub(super) fn stop(&mut self) {
        self.is_stopped = true;
    }

    #[inline(always)]
    pub(super) fn before_poll(&mut self, job: &ActiveJob<'_>) -> Step {
        let has_fired = job.trigger().is_set();
        if has_fired || self.is_stopped || job.is_winding_down() || self.was_preempted() {
            return self.before_unusual_poll(job, has_fired);
        }
        Step::PollBody
    }

    /// The body has answered `Pending`.
    #[inline(always)]
    pub(super) fn after_poll(&mut self, job: &ActiveJob<'_>) -> Step {
        let was_held = self.is_held();
        self.held = if job.is_held() {
            Held::Surely
        } else if was_held {
            self.held_unseen(job)
        } else {
            Held::No
        };
        let has_fired = self.is_stopped || job.trigger().has_fired(|| job.now());
        if has_fired || job.is_winding_down() || job.was_preempted() {
            return self.after_unusual_poll(job, has_fired, was_held);
        }
        self.phase = Phase::Suspended;
        Step::Suspend
    }

    fn held_unseen(self, job: &ActiveJob<'_>) -> Held {
        let is_hidden = job.existing_node().is_some_and(|node| node.state.has_hidden_holds());
        let is_passed_over = self.held == Held::Surely && !preempt::has_tokio_budget();
        if is_hidden || is_passed_over { Held::Perhaps } else { Held::No }
    }

    #[cold]
    fn before_unusual_poll(&mut self, job: &ActiveJob<'_>, has_fired: bool) -> Step {
        let has_fired = has_fired || self.is_stopped;
        if self.was_preempted() {
            preempt::resume(job);
        }
        if job.trigger().is_stranded() || (has_fired && self.is_fresh()) {
            Step::DropBody
        } else if self.is_held() && (has_fired || job.is_winding_down()) {
            self.wind_down(job, has_fired);
            Step::PollBody
        } else if self.is_fresh() || self.was_preempted() {
            Step::PollBody
        } else {
            self.give_up(job, has_fired)
        }
    }

    fn wind_down(&mut self, job: &ActiveJob<'_>, has_fired: bool) {
        if has_fired {
            self.stop_subtree(job);
        }
        job.begin_winding_down();
        // Tasks that stand side by side wind down on their slow path.
        frame::raise_interrupt();
        if !matches!(self.phase, Phase::WindingDown(_)) {
            self.phase = Phase::WindingDown(0);
            job.existing_node().into_iter().for_each(Node::wake_hidden_holds);
        }
    }

    fn stop_subtree(&mut self, job: &ActiveJob<'_>) {
        self.is_stopped = true;
        job.existing_node().into_iter().for_each(Node::cancel);
    }

    #[cold]
    fn after_unusual_poll(&mut self, job: &ActiveJob<'_>, has_fired: bool, was_held: bool) -> Step {
        let is_cancelled = has_fired || job.is_winding_down();
        if job.was_preempted() {
            job.outer().into_iter().for_each(ActiveJob::mark_preempted);
        }
        if is_cancelled && job.is_restless() {
            return Step::DropBody;
        }
        if is_cancelled && self.is_held() {
            return self.wait_for_holds(job, has_fired);
        }
        // A result that has just been delivered earns the body a whole time slice.
        let is_overdue = is_cancelled && self.phase == Phase::PreemptedForLastTime && !was_held;
        if job.was_preempted() && !is_overdue {
            self.phase = if is_cancelled { Phase::PreemptedForLastTime } else { Phase::Preempted };
            return Step::Suspend;
        }
        self.give_up(job, has_fired)
    }

    fn wait_for_holds(&mut self, job: &ActiveJob<'_>, has_fired: bool) -> Step {
        let unanswered = match self.phase {
            Phase::WindingDown(unanswered) if self.is_stopped || !has_fired => unanswered,
            // The holds have yet to hear of the cancellation. To poll them again from here, and not
            // from the root, would take quadratic time if many nested jobs did so.
            _ => {
                if has_fired {
                    self.stop_subtree(job);
                }
                self.phase = Phase::Suspended;
                job.waker().wake_by_ref();
                return Step::Suspend;
            }
        };
        match (self.held, unanswered, job.existing_node()) {
            (Held::Surely, ..) => {
                self.phase = Phase::WindingDown(0);
                return Step::Suspend;
            }
            (_, PATIENCE, _) => {
                self.held = Held::No;
                return self.give_up(job, has_fired);
            }
            (_, 0, Some(node)) => node.wake_one_hidden_hold(),
            (_, 1, Some(node)) => node.wake_hidden_holds(),
            _ => {}
        }
        self.phase = Phase::WindingDown(unanswered + 1);
        job.waker().wake_by_ref();
        Step::Suspend
    }

    /// The job is cancelled, and nothing holds it.
    fn give_up(&mut self, job: &ActiveJob<'_>, has_fired: bool) -> Step {
        if has_fired
            || self.phase == Phase::Frozen
            || job.existing_node().is_some_and(Node::has_running_children)
        {
            return Step::DropBody;
        }
        self.phase = Phase::Frozen;
        job.waker().wake_by_ref();
        Step::Suspend
    }
}
