//! With no executor around, a job runs its children itself.

use std::sync::Arc;
use std::task::Waker;

use super::Node;
use crate::runtime::preempt::has_tokio_budget;
use crate::runtime::{Executor, ExecutorRef, LocalQueue};
use crate::sync::global::atomic::AtomicBool;
use crate::sync::global::atomic::Ordering::Relaxed;

pub(super) struct Host {
    queue: Arc<LocalQueue>,
    executor: ExecutorRef,
    /// The body and the children share one tokio budget, so they take turns to go first.
    children_go_first: AtomicBool,
}

impl Node {
    /// The executor that runs this job's children in place.
    pub(crate) fn host(&self) -> ExecutorRef {
        let mut links = self.links.lock();
        self.state.note_host(&mut links);
        let host = links.host.get_or_insert_with(|| {
            let queue = Arc::new(LocalQueue::new(None));
            let executor = ExecutorRef::stand_in(queue.clone());
            Arc::new(Host { queue, executor, children_go_first: AtomicBool::new(false) })
        });
        host.executor.clone()
    }

    /// Runs the hosted children before a poll of the body, if it is their turn.
    pub(crate) fn run_hosted_before_body(&self) {
        if let Some(host) = self.existing_host()
            && host.children_go_first.load(Relaxed)
        {
            host.queue.run_queued_while(has_tokio_budget);
        }
    }

    /// Runs the hosted children after a poll of the body, and has `waker` woken when more are due.
    pub(crate) fn run_hosted_after_body(&self, waker: &Waker) {
        let Some(host) = self.existing_host() else { return };
        host.queue.set_owner(waker);
        if has_tokio_budget() {
            host.queue.run_queued_while(has_tokio_budget);
        }
        let is_any_left = host.queue.has_waiting_work();
        host.children_go_first.store(is_any_left && !host.children_go_first.load(Relaxed), Relaxed);
        if is_any_left {
            waker.wake_by_ref();
        }
    }

    pub(crate) fn has_hosted_work(&self) -> bool {
        self.existing_host().is_some_and(|host| host.queue.has_waiting_work())
    }

    /// Sends the children that outlive their host to `successor`.
    #[inline]
    pub(super) fn stop_hosting(&self, successor: impl FnOnce() -> ExecutorRef) {
        if let Some(host) = self.existing_host() {
            host.queue.close(Some(successor()));
        }
    }

    #[inline]
    fn existing_host(&self) -> Option<Arc<Host>> {
        self.state.is_host().then(|| self.links.lock().host.clone()).flatten()
    }
}
