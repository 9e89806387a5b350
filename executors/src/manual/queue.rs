//! The runnables of a manual executor, and the choice of the next.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::Wake;
use std::time::Duration;

use cotask_task::__internal::block_in_place;
use cotask_task::__internal::sync::{Condvar, Mutex};
use cotask_task::{Clock, Executor, Roster, Runnable};
use fastrand::Rng;

use super::clock::VirtualClock;
use crate::holder::Holder;

pub(super) struct Queue {
    pub(super) clock: VirtualClock,
    pub(super) roster: Arc<Roster>,
    state: Mutex<State>,
    submitted: Condvar,
    holder: Holder,
}

#[derive(Default)]
struct State {
    runnables: VecDeque<Runnable>,
    /// Picks the next runnable, if that is not simply the oldest.
    shuffle: Option<Rng>,
    is_awaited: bool,
    is_woken: bool,
    is_closed: bool,
}

impl Queue {
    pub(super) fn new(clock: VirtualClock, shuffle: Option<Rng>) -> Self {
        Self {
            clock,
            roster: Arc::default(),
            state: Mutex::new(State { shuffle, ..State::default() }),
            submitted: Condvar::default(),
            holder: Holder::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.state.lock().runnables.len()
    }

    /// Runs one of the `oldest` runnables, if there are any. The rest of those stay the oldest.
    pub(super) fn run_one_of(&self, oldest: usize) -> bool {
        let mut state = self.state.lock();
        let candidates = oldest.min(state.runnables.len());
        let shuffle = state.shuffle.as_mut().filter(|_| candidates > 1);
        // Drawn as a `u64`, so that a seed means the same on every target.
        let index = shuffle.map_or(0, |shuffle| shuffle.u64(..candidates as u64) as usize);
        let Some(runnable) = state.runnables.swap_remove_front(index) else { return false };
        drop(state);
        self.holder.hold(|| runnable.run());
        true
    }

    /// Blocks until another thread has queued a runnable or woken the queue, and returns whether
    /// one did in time.
    pub(super) fn wait_for_runnable(&self, patience: Duration) -> bool {
        block_in_place(|| {
            let (mut state, mut is_late) = (self.state.lock(), false);
            while state.runnables.is_empty() && !state.is_woken && !is_late {
                state.is_awaited = true;
                (state, is_late) = self.submitted.wait_for(state, patience);
            }
            mem::take(&mut state.is_woken) || !state.runnables.is_empty()
        })
    }

    /// Cancels the queued runnables, and all that come later.
    pub(super) fn close(&self) {
        let open =
            mem::replace(&mut *self.state.lock(), State { is_closed: true, ..State::default() });
        drop(open);
        self.clock.let_run_free();
    }
}

impl Wake for Queue {
    fn wake(self: Arc<Self>) {
        self.state.lock().is_woken = true;
        self.submitted.notify_all();
    }
}

// `has_waiting_work` stays false: yielding after a slice of real time would spoil a replay.
impl Executor for Queue {
    fn submit(&self, runnable: Runnable) {
        let mut state = self.state.lock();
        if state.is_closed {
            drop(state);
            return drop(runnable);
        }
        state.runnables.push_back(runnable);
        if mem::take(&mut state.is_awaited) {
            self.submitted.notify_all();
        }
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        Some(Arc::new(self.clock.clone()))
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        Some(self.roster.clone())
    }

    fn is_held_by_current_thread(&self) -> bool {
        self.holder.is_current_thread()
    }
}
