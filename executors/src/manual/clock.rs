//! Time that moves only when it is told to.

use std::collections::BTreeMap;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use cotask_task::__internal::sync::Mutex;
use cotask_task::{Alarm, Clock, Executor, ExecutorRef, RunnableId};
use fastrand::Rng;

use super::outside::OutsideWork;

/// A deadline, and a serial number that keeps equal deadlines in the order in which they were set.
type Key = (Instant, u64);

#[derive(Clone)]
pub(super) struct VirtualClock {
    state: Arc<Mutex<State>>,
    pub(super) outside: Arc<OutsideWork>,
}

struct State {
    now: Instant,
    alarms: BTreeMap<Key, Waker>,
    alarms_set: u64,
    jitter: Rng,
    /// Nobody is left to move the clock, so each alarm moves it to its own deadline.
    is_free_running: bool,
}

impl VirtualClock {
    pub(super) fn new(now: Instant, jitter: Rng) -> Self {
        let state =
            State { now, alarms: BTreeMap::new(), alarms_set: 0, jitter, is_free_running: false };
        Self { state: Arc::new(Mutex::new(state)), outside: Arc::default() }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.state.lock().alarms.first_key_value().map(|(&(deadline, _), _)| deadline)
    }

    /// Moves on to `time`, unless that has passed, and rings the alarms that are due.
    pub(super) fn move_to(&self, time: Instant) {
        while let Some(due) = self.pop_due(time) {
            due.wake();
        }
    }

    fn pop_due(&self, time: Instant) -> Option<Waker> {
        let mut state = self.state.lock();
        state.now = state.now.max(time);
        let first = state.alarms.first_entry()?;
        (first.key().0 <= time).then(|| first.remove())
    }

    pub(super) fn let_run_free(&self) {
        self.state.lock().is_free_running = true;
        while let Some(deadline) = self.next_deadline() {
            self.move_to(deadline);
        }
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Instant {
        self.state.lock().now
    }

    fn alarm(&self, deadline: Instant) -> Alarm {
        let mut state = self.state.lock();
        state.alarms_set += 1;
        Box::pin(VirtualAlarm { clock: self.clone(), key: (deadline, state.alarms_set) })
    }

    fn random(&self) -> u64 {
        self.state.lock().jitter.u64(..)
    }

    fn note_wait(&self, executor: &ExecutorRef, end: &dyn Fn() -> (RunnableId, Alarm)) {
        // The caller is in a step of the manual executor. So that executor, and any serial one on top
        // of it, is held by this thread, and its work is not outside work.
        if !executor.is_held_by_current_thread() {
            let (task, end) = end();
            self.outside.add(task, end);
        }
    }
}

struct VirtualAlarm {
    clock: VirtualClock,
    key: Key,
}

impl Future for VirtualAlarm {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        // Declared first, so that a waker is neither cloned nor dropped under the lock.
        let mut waker = cx.waker().clone();
        let (deadline, _) = self.key;
        let mut state = self.clock.state.lock();
        if state.is_free_running {
            state.now = state.now.max(deadline);
        }
        if state.now >= deadline {
            return Poll::Ready(());
        }
        let slot = state.alarms.entry(self.key).or_insert_with(|| Waker::noop().clone());
        mem::swap(slot, &mut waker);
        Poll::Pending
    }
}

impl Drop for VirtualAlarm {
    fn drop(&mut self) {
        let waker = self.clock.state.lock().alarms.remove(&self.key);
        drop(waker);
    }
}
