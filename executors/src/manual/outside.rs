//! The tasks on other executors that a manual executor's tasks wait for.

use std::collections::HashMap;
use std::task::{Context, Waker};

use cotask_task::__internal::sync::Mutex;
use cotask_task::{Alarm, RunnableId};

/// The awaited tasks that run on other executors. The virtual clock stands still while there are
/// any, or a timeout around one would fire at once.
#[derive(Default)]
pub(super) struct OutsideWork(Mutex<HashMap<RunnableId, Awaited>>);

struct Awaited {
    end: Alarm,
    /// It has outlasted the executor's patience once, and is not waited for again.
    is_overdue: bool,
}

impl OutsideWork {
    pub(super) fn add(&self, task: RunnableId, end: Alarm) {
        let mut tasks = self.0.lock();
        // An id can be used again once its task has ended.
        let known = tasks.get_mut(&task).and_then(|it| it.is_running(Waker::noop()).then_some(it));
        if known.is_none() {
            tasks.insert(task, Awaited { end, is_overdue: false });
        }
    }

    /// Whether any is worth waiting for. If so, `waker` is woken when one of those ends.
    pub(super) fn is_under_way(&self, waker: &Waker) -> bool {
        let mut tasks = self.0.lock();
        tasks.retain(|_, task| task.is_running(waker));
        tasks.values().any(|task| !task.is_overdue)
    }

    pub(super) fn give_up(&self) {
        self.0.lock().values_mut().for_each(|task| task.is_overdue = true);
    }
}

impl Awaited {
    fn is_running(&mut self, waker: &Waker) -> bool {
        self.end.as_mut().poll(&mut Context::from_waker(waker)).is_pending()
    }
}
