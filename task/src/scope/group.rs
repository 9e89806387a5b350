//! The children of one scope.

use std::sync::Arc;

use super::member::{Fuse, Member};
use crate::context::{self, TaskContext};
use crate::frame::AsyncBacktrace;
use crate::handles::{Job, SemiFuture};
use crate::runtime::cell::Unstarted;
use crate::runtime::job::Node;
use crate::runtime::{ExecutorRef, site};

pub(super) struct Group<E> {
    pub(super) node: Arc<Node>,
    /// Absent under a supervisor, where a child's panic stays with the child.
    pub(super) fuse: Option<Arc<Fuse<E>>>,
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
        let executor = self.executor.clone().unwrap_or_else(site::home);
        let child = Unstarted::new(Member::new(future, split, self.fuse.clone()), executor);
        let context = self.context.plus(&context::capture());
        let (first_step, handle, node) = child.into_job(context, AsyncBacktrace::default());
        if start == Start::Lazily {
            node.defer(first_step);
            node.move_to(Some(&self.node));
        } else {
            node.move_to(Some(&self.node));
            handle.submit(first_step);
        }
        (Job::new(node), SemiFuture(handle))
    }
}
