//! A scope that a struct can keep.

use std::convert::Infallible;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::Scope;
use super::failure::ScopeFailure;
use super::group::Group;
use crate::context::TaskContext;
use crate::notify::event::{Event, Wait};
use crate::runtime::job::Node;
use crate::runtime::{Executor, ExecutorRef, current};

/// A [`Scope`] as a value, for a server that launches children for days. It holds nothing for a
/// child that has ended.
///
/// It has no parent, so only [`cancel`](Scope::cancel), a child's panic or its drop cancels it.
///
/// ```
/// use cotask::{AsyncScope, CpuThreadPool, blocking_wait};
///
/// let pool = CpuThreadPool::new(2);
/// let connections = AsyncScope::supervisor().on(&pool);
/// connections.launch(std::future::pending::<()>());
/// connections.cancel();
/// blocking_wait(connections.join());
/// ```
///
/// # Dropping
///
/// Dropping it cancels the children, and the nearest enclosing job does not end before them. A
/// panic that [`join`](Self::join) has not rethrown goes to the [failure
/// hook](crate::set_failure_hook).
#[derive(Debug)]
pub struct AsyncScope(Scope);

impl AsyncScope {
    /// A scope in which the first panic cancels the other children, and all that are launched
    /// later.
    ///
    /// Unless it is given an executor with [`on`](Self::on), each child runs on the executor of the
    /// task that launches it. From plain code that is the current tokio runtime (with the `tokio`
    /// feature), or else a fallback thread.
    pub fn new() -> Self {
        Self::with_supervisor(false)
    }

    /// Like [`new`](Self::new), but a panic affects only its own child.
    pub fn supervisor() -> Self {
        Self::with_supervisor(true)
    }

    /// Runs the children that are launched from now on on `executor`.
    #[must_use]
    pub fn on<E: Executor + Clone>(mut self, executor: &E) -> Self {
        self.0.0.executor = Some(ExecutorRef::new(executor));
        self
    }

    /// Waits for every child, including those launched meanwhile. The scope has then ended.
    ///
    /// # Panics
    ///
    /// The first `join` to return rethrows the first panic of a child, except under a supervisor.
    pub fn join(&self) -> JoinScope {
        let group = self.group();
        JoinScope { all_ended: Wait::new(group.node().end_event()), failure: group.failure.clone() }
    }

    fn group(&self) -> &Group<Infallible> {
        &self.0.0
    }

    fn with_supervisor(is_supervisor: bool) -> Self {
        let failure = ScopeFailure::new(Node::in_place());
        Self(Scope(Group { failure, is_supervisor, executor: None, context: TaskContext::new() }))
    }
}

impl Default for AsyncScope {
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for AsyncScope {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        &self.0
    }
}

impl Drop for AsyncScope {
    fn drop(&mut self) {
        let node = self.group().node();
        // If a child held the last reference, it cannot wait for itself.
        current::with_job(|job| node.abandon(job.filter(|job| !node.contains(job.node()))));
    }
}

/// The future of [`AsyncScope::join`]. Once it has been polled, the scope ends with its last child
/// even if this is dropped.
#[must_use = "futures do nothing unless awaited"]
pub struct JoinScope {
    all_ended: Wait<Event>,
    failure: Arc<ScopeFailure<Infallible>>,
}

impl Future for JoinScope {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.failure.children.close();
        ready!(Pin::new(&mut self.all_ended).poll(cx));
        if let Some(Err(panic)) = self.failure.take() {
            panic.rethrow();
        }
        Poll::Ready(())
    }
}

opaque_debug! { JoinScope; }
