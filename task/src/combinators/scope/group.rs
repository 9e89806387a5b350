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

impl<E: Send + 'static> Group<E> {
    pub(super) fn spawn<F, T>(
        &self,
        future: F,
        split: fn(F::Output) -> Result<T, E>,
    ) -> SemiFuture<T>
    where
        F: Future + Send + 'static,
        T: Send + 'static,
    {
        let (child, context) = self.prepare(future, split);
        SemiFuture(child.start_in_scope(context, self.node()))
    }

    pub(super) fn defer<F, T>(&self, future: F, split: fn(F::Output) -> Result<T, E>) -> Job
    where
        F: Future + Send + 'static,
        T: Send + 'static,
    {
        let (child, context) = self.prepare(future, split);
        Job::lazy(child.defer_in_scope(context, self.node()).node())
    }

    #[inline]
    fn prepare<F, T>(
        &self,
        future: F,
        split: fn(F::Output) -> Result<T, E>,
    ) -> (Unstarted<T>, TaskContext)
    where
        F: Future + Send + 'static,
        T: Send + 'static,
    {
        let executor = self.executor.clone().unwrap_or_else(current::home);
        let failure = (!self.is_supervisor).then(|| self.failure.clone());
        let child = Unstarted::new(Member::new(future, split, failure), executor);
        (child, self.context.plus(&context::capture()))
    }
}

impl<E> Clone for Group<E> {
    fn clone(&self) -> Self {
        Self {
            failure: self.failure.clone(),
            is_supervisor: self.is_supervisor,
            executor: self.executor.clone(),
            context: self.context.clone(),
        }
    }
}

impl<E> Group<E> {
    pub(super) fn node(&self) -> &Node {
        &self.failure.children
    }
}
