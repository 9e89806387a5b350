//! Cancelling a subtree, from code or from a waker.

use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Instant;

use super::state::Reach;
use super::{ActiveJob, Node, NodeRef, Trigger};
use crate::notify::timer::Timer;
use crate::notify::tree::flag_then_notify;
use crate::runtime::cell::CellRef;
use crate::runtime::{Alarm, Clock};
use crate::sync::global::thread;

/// The timer thread flags a subtree itself only if that has no more nodes than this.
const MOST_ON_TIMER_THREAD: usize = 2000;

/// Keeps a timer or a signal able to wake a waker.
pub(super) enum Subscription {
    Timer { _timer: Option<Timer> },
    Alarm { _alarm: Alarm },
}

impl Subscription {
    pub(super) fn at(time: Instant, clock: Option<&dyn Clock>, waker: &Waker) -> Self {
        match clock {
            Some(clock) => Self::to(clock.alarm(time), waker),
            None => Self::Timer { _timer: Timer::set(time, waker.clone()) },
        }
    }

    fn to(mut alarm: Alarm, waker: &Waker) -> Self {
        if alarm.as_mut().poll(&mut Context::from_waker(waker)).is_ready() {
            waker.wake_by_ref();
        }
        Self::Alarm { _alarm: alarm }
    }
}

impl Node {
    /// Cancels this job and all beneath it. Tasks that have not started are dropped here.
    pub(crate) fn cancel(&self) {
        self.cancel_with(Reach::Sweep);
    }

    /// [`Self::cancel`] for a waker, which must drop nothing. The job does the rest when it runs.
    pub(crate) fn interrupt(&self) {
        self.cancel_with(Reach::Flag);
    }

    fn cancel_with(&self, reach: Reach) {
        if !self.state.can_cancel(reach) {
            return;
        }
        let flag = |node: &Self, unvisited: &mut Vec<NodeRef>| {
            let mut links = node.links.lock();
            if !node.state.cancel(&mut links, reach) {
                return None;
            }
            unvisited.extend(links.child_nodes());
            links.until_end.cell.as_ref().map(|cell| cell.upgrade())
        };
        flag_then_notify(self, flag, |cell: CellRef| match reach {
            Reach::Flag => cell.interrupt(),
            Reach::Sweep => cell.cancel(),
        });
    }

    /// Has the trigger of `job` cancel this node, its own. A timer or a token then reaches the work
    /// beneath the job even while the job's thread is busy.
    pub(super) fn watch(&self, job: &ActiveJob<'_>) {
        let subscription = match (*job.trigger(), job.clock()) {
            (Trigger::Signal(signal), _) => {
                Some(Subscription::to(signal.alarm(), &Arc::new(Interrupt(self.share())).into()))
            }
            (Trigger::Deadline { time, .. }, None) => {
                Some(Subscription::at(time, None, &Arc::new(Expiry(self.share())).into()))
            }
            (Trigger::Deadline { time, .. }, clock) => {
                Some(Subscription::at(time, clock, &Arc::new(Interrupt(self.share())).into()))
            }
            _ => None,
        };
        if subscription.is_some() {
            self.links.lock().rare().subscription = subscription;
        }
        if job.trigger().has_fired(|| job.now()) {
            self.cancel();
        }
    }
}

struct Interrupt(NodeRef);

impl Wake for Interrupt {
    fn wake(self: Arc<Self>) {
        self.0.interrupt();
    }
}

/// Interrupts a node from the timer thread, without making other timers late.
struct Expiry(NodeRef);

impl Wake for Expiry {
    fn wake(self: Arc<Self>) {
        let is_large = self.0.subtree(MOST_ON_TIMER_THREAD).nth(MOST_ON_TIMER_THREAD).is_some();
        let on_own_thread = || {
            let node = self.0.clone();
            thread::Builder::new().name("cotask-cancel".into()).spawn(move || node.interrupt())
        };
        if !is_large || on_own_thread().is_err() {
            self.0.interrupt();
        }
    }
}
