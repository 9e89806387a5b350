//! An executor with no thread of its own.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::Waker;

use super::{Executor, ExecutorRef};
use crate::runtime::{Roster, Runnable};
use crate::stack;
use crate::sync::Mutex;

/// A queue that its owner runs when woken: a blocked thread, or a job with no executor around it.
#[derive(Debug)]
pub struct LocalQueue {
    state: Mutex<State>,
    roster: Option<Arc<Roster>>,
}

#[derive(Debug)]
enum State {
    Open { runnables: VecDeque<Runnable>, owner: Arc<Waker> },
    Closed { successor: Option<ExecutorRef> },
}

impl LocalQueue {
    /// A queue that wakes its owner, once it has one, when it stops being empty.
    pub fn new(roster: Option<Arc<Roster>>) -> Self {
        let open =
            State::Open { runnables: VecDeque::new(), owner: Arc::new(Waker::noop().clone()) };
        Self { state: Mutex::new(open), roster }
    }

    /// Changes whom the queue wakes.
    pub fn set_owner(&self, waker: &Waker) {
        let is_stale =
            matches!(&*self.state.lock(), State::Open { owner, .. } if !owner.will_wake(waker));
        if is_stale {
            let mut waker = Arc::new(waker.clone());
            if let State::Open { owner, .. } = &mut *self.state.lock() {
                mem::swap(owner, &mut waker);
            }
        }
    }

    /// Runs as many runnables as are queued now, and returns whether any are left.
    pub fn run_queued(&self) -> bool {
        self.run_queued_while(|| true);
        self.len() > 0
    }

    /// Runs as many as are queued now, but stops after one that leaves `may_go_on` false.
    pub(crate) fn run_queued_while(&self, may_go_on: impl Fn() -> bool) {
        for _ in 0..self.len() {
            // One at a time, since a runnable may block and run this queue itself.
            let runnable = match &mut *self.state.lock() {
                State::Open { runnables, .. } => runnables.pop_front(),
                State::Closed { .. } => None,
            };
            let Some(runnable) = runnable else { break };
            runnable.run();
            if !may_go_on() {
                break;
            }
        }
    }

    /// Sends queued and future runnables to `successor`, or cancels them if there is none.
    pub fn close(&self, successor: Option<ExecutorRef>) {
        let before = mem::replace(&mut *self.state.lock(), State::Closed { successor });
        if let State::Open { runnables, .. } = before {
            runnables.into_iter().for_each(|runnable| self.submit(runnable));
        }
    }

    fn len(&self) -> usize {
        match &*self.state.lock() {
            State::Open { runnables, .. } => runnables.len(),
            State::Closed { .. } => 0,
        }
    }
}

impl Executor for LocalQueue {
    fn submit(&self, runnable: Runnable) {
        let mut state = self.state.lock();
        match &mut *state {
            State::Open { runnables, owner } => {
                let owner = runnables.is_empty().then(|| owner.clone());
                runnables.push_back(runnable);
                drop(state);
                if let Some(owner) = owner {
                    stack::ensure(|| owner.wake_by_ref());
                }
            }
            State::Closed { successor } => {
                let successor = successor.clone();
                drop(state);
                if let Some(successor) = successor {
                    stack::ensure(|| successor.submit(runnable));
                }
            }
        }
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        self.roster.clone()
    }

    fn has_waiting_work(&self) -> bool {
        self.len() > 0
    }
}
