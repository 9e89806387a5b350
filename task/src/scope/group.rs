//! The children of one scope.

use std::sync::Arc;

use super::failure::{Member, ScopeFailure};
use crate::context::{self, TaskContext};
use crate::handles::{Job, SemiFuture};
use crate::runtime::cell::Unstarted;
use crate::runtime::job::Node;
use crate::runtime::{ExecutorRef, current};

pub(super) struct Group<E> {
    pub(super) failure: Arc<ScopeFailure<E>>,
    /// Under a supervisor, a child's panic stays with the child.
    pub(super) is_supervisor: bool,
    /// With none, a child runs where it is launched from.
    pub(super) executor: Option<ExecutorRef>,
    pub(super) context: TaskContext,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Now,
    Lazily,
}

impl<E: Send + 'static> Group<E> {
    pub(super) fn spawn<F, T>(
        &self,
        future: F,
        split: fn(F::Output) -> Result<T, E>,
        start: Start,
    ) -> (Job, SemiFuture<T>)
    where
        F: Future + Send + 'static,
        T: Send + 'static,
    {
        let executor = self.executor.clone().unwrap_or_else(current::home);
        let failure = (!self.is_supervisor).then(|| self.failure.clone());
        let child = Unstarted::new(Member::new(future, split, failure), executor);
        let context = self.context.plus(&context::capture());
        let (first_step, handle, node) = child.into_scope_child(context);
        if start == Start::Lazily {
            node.defer_under(self.node(), first_step);
            return (Job::lazy(node), SemiFuture(handle));
        }
        node.launch_under(self.node());
        handle.submit(first_step);
        (Job::new(node), SemiFuture(handle))
    }
}

impl<E> Group<E> {
    pub(super) fn node(&self) -> &Arc<Node> {
        &self.failure.children
    }
}
