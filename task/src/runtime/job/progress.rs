//! Decides when a job polls its body, and when a cancellation drops it.

use super::{ActiveJob, Node, Trigger};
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
    check: HoldCheck,
    /// The last poll found an idle task beside a hold, which may need something that the task has.
    may_drop_tasks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Fresh,
    Suspended,
    /// It was made to yield, which is no suspension. So it resumes even if it is cancelled.
    Preempted,
    /// As above, but it was cancelled, and had run for a whole time slice. The next forced yield
    /// ends it.
    PreemptedForLastTime,
    /// Cancelled and held.
    WindingDown,
    /// A job above is winding down, and nothing holds this one. It leaves its body alone, in case
    /// that job only borrows it and now ends. Another such poll shows that a sibling is awaited,
    /// which may need something that the body has, so the body is dropped then.
    Unheld,
}

/// How sure a job is that its body still awaits its hidden holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum HoldCheck {
    None,
    /// This many polls in a row have reached none of them, though it has woken them.
    Asked(u8),
    /// The last poll has reached one that it had woken.
    JustAnswered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    No,
    /// By a future that the last poll reached.
    Surely,
    /// By a hidden hold, or by one that tokio's `select!` passed over for want of budget.
    Perhaps,
    /// By nothing any more, but it was made to yield before it could pass on the result of what had
    /// held it. To the job above that counts as a hold, so that the yield does not lose the result.
    Delivering,
}

impl Progress {
    pub(super) const FRESH: Self = Self {
        phase: Phase::Fresh,
        is_stopped: false,
        held: Held::No,
        check: HoldCheck::None,
        may_drop_tasks: false,
    };

    #[inline(always)]
    pub(super) fn is_fresh(self) -> bool {
        self.phase == Phase::Fresh
    }

    #[inline]
    pub(super) fn is_held(self) -> bool {
        self.held != Held::No
    }

    /// Whether its body is awaiting work that must end first.
    #[inline]
    fn awaits_holds(self) -> bool {
        matches!(self.held, Held::Surely | Held::Perhaps)
    }

    #[inline(always)]
    pub(super) fn is_plain(self) -> bool {
        self.phase == Phase::Suspended && !self.is_stopped && !self.is_held()
    }

    #[inline(always)]
    pub(super) fn suspend(&mut self) {
        self.phase = Phase::Suspended;
    }

    #[inline]
    pub(super) fn was_preempted(self) -> bool {
        matches!(self.phase, Phase::Preempted | Phase::PreemptedForLastTime)
    }

    #[inline]
    pub(super) fn is_stopped(self) -> bool {
        self.is_stopped
    }

    pub(super) fn may_drop_tasks(self) -> bool {
        self.may_drop_tasks
    }

    /// Acts as if the trigger had fired.
    pub(super) fn stop(&mut self) {
        self.is_stopped = true;
    }

    #[inline(always)]
    pub(super) fn before_poll(&mut self, job: &ActiveJob<'_>, trigger: Trigger<'_>) -> Step {
        let has_fired = trigger.is_set();
        if has_fired || self.is_stopped || job.is_winding_down() || self.was_preempted() {
            return self.before_unusual_poll(job, has_fired);
        }
        Step::PollBody
    }

    /// The body has answered `Pending`.
    #[inline(always)]
    pub(super) fn after_poll(&mut self, job: &ActiveJob<'_>, trigger: Trigger<'_>) -> Step {
        let was_held = self.awaits_holds();
        self.held = if job.is_held() {
            Held::Surely
        } else if was_held {
            self.held_unseen(job)
        } else {
            Held::No
        };
        let has_fired = match trigger {
            // If it has passed after all, its timer fires at once, and the clock is read then.
            Trigger::Deadline { is_far_off: true, .. } if !job.was_preempted() => false,
            _ => self.is_stopped || trigger.has_fired(|| job.now()),
        };
        if has_fired || job.is_winding_down() || job.was_preempted() {
            return self.after_unusual_poll(job, has_fired, was_held);
        }
        self.phase = Phase::Suspended;
        Step::Suspend
    }

    #[cold]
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
        } else if self.awaits_holds() && (has_fired || job.is_winding_down()) {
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
        if self.phase != Phase::WindingDown {
            (self.phase, self.check) = (Phase::WindingDown, HoldCheck::None);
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
        if let Some(outer) = job.outer().filter(|_| job.was_preempted()) {
            outer.set_preempted(true);
        }
        self.may_drop_tasks = job.has_idle_task() && job.is_held();
        if self.may_drop_tasks {
            // The next poll must reach every hold, to show which tasks have none.
            job.existing_node().into_iter().for_each(Node::wake_hidden_holds);
            job.waker().wake_by_ref();
        }
        if is_cancelled && job.has_rearmed() {
            return Step::DropBody;
        }
        if is_cancelled && self.awaits_holds() {
            return self.wait_for_holds(job, has_fired);
        }
        // A result that has just been delivered earns the body a whole time slice.
        let is_overdue = is_cancelled && self.phase == Phase::PreemptedForLastTime && !was_held;
        if job.was_preempted() && !is_overdue {
            let is_last = is_cancelled && job.has_had_whole_slice();
            self.phase = if is_last { Phase::PreemptedForLastTime } else { Phase::Preempted };
            if is_cancelled && was_held {
                self.held = Held::Delivering;
            }
            // The yield has woken some waker, but that of a branch may have gone with the branch.
            job.waker().wake_by_ref();
            return Step::Suspend;
        }
        self.give_up(job, has_fired)
    }

    fn wait_for_holds(&mut self, job: &ActiveJob<'_>, has_fired: bool) -> Step {
        if self.phase != Phase::WindingDown || (has_fired && !self.is_stopped) {
            // The holds have yet to hear of the cancellation. To poll them again from here, and not
            // from the root, would take quadratic time if many nested jobs did so.
            if has_fired {
                self.stop_subtree(job);
            }
            self.phase = Phase::Suspended;
            job.waker().wake_by_ref();
            return Step::Suspend;
        }
        let hidden = job.existing_node().filter(|node| node.state.has_hidden_holds());
        self.check = match (self.held, self.check, hidden) {
            (Held::Surely, HoldCheck::Asked(_), _) => HoldCheck::JustAnswered,
            (Held::Surely, ..) => HoldCheck::None,
            // A combinator may wake itself whenever it is asked, so to ask at once could never end.
            (_, HoldCheck::JustAnswered, Some(node)) => {
                node.wake_job_later(job);
                HoldCheck::None
            }
            (_, HoldCheck::Asked(PATIENCE), _) => {
                self.held = Held::No;
                return self.give_up(job, has_fired);
            }
            (_, HoldCheck::Asked(polls), _) => {
                hidden.filter(|_| polls == 1).into_iter().for_each(Node::wake_hidden_holds);
                HoldCheck::Asked(polls + 1)
            }
            _ => {
                hidden.into_iter().for_each(Node::wake_one_hidden_hold);
                HoldCheck::Asked(1)
            }
        };
        if matches!(self.check, HoldCheck::Asked(_)) {
            job.waker().wake_by_ref();
        }
        Step::Suspend
    }

    /// The job is cancelled, and nothing holds it.
    fn give_up(&mut self, job: &ActiveJob<'_>, has_fired: bool) -> Step {
        if has_fired
            || self.phase == Phase::Unheld
            || job.existing_node().is_some_and(Node::has_running_children)
        {
            return Step::DropBody;
        }
        self.phase = Phase::Unheld;
        job.waker().wake_by_ref();
        Step::Suspend
    }
}
