//! A scope that a struct can keep.

use std::convert::Infallible;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::Scope;
use super::group::Group;
use super::member::{Fault, Fuse};
use crate::context::TaskContext;
use crate::event::Wait;
use crate::runtime::job::Node;
use crate::runtime::{Executor, ExecutorRef, site};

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
        Self::with_fuse(Some(Fuse::new()))
    }

    /// Like [`new`](Self::new), but a panic affects only its own child.
    pub fn supervisor() -> Self {
        Self::with_fuse(None)
    }

    /// Runs the children that are launched from now on on `executor`.
    #[must_use]
    pub fn on<E: Executor + Clone>(mut self, executor: &E) -> Self {
        let Group { node, fuse, .. } = self.group();
        self.0 = open(node.clone(), fuse.clone(), Some(ExecutorRef::new(executor)));
        self
    }

    /// Waits for every child, including those launched meanwhile. The scope has then ended.
    ///
    /// # Panics
    ///
    /// The first `join` to return rethrows the first panic of a child, except under a supervisor.
    pub fn join(&self) -> JoinScope {
        let Group { node, fuse, .. } = self.group();
        JoinScope { all_ended: Wait::new(node.clone()), fuse: fuse.clone() }
    }

    fn group(&self) -> &Group<Infallible> {
        &self.0.0
    }

    fn with_fuse(fuse: Option<Arc<Fuse<Infallible>>>) -> Self {
        let node = Node::in_place();
        if let Some(fuse) = &fuse {
            fuse.protect(node.clone());
        }
        Self(open(node, fuse, None))
    }
}

fn open(
    node: Arc<Node>,
    fuse: Option<Arc<Fuse<Infallible>>>,
    executor: Option<ExecutorRef>,
) -> Scope {
    Scope(Arc::new(Group { node, fuse, executor, context: TaskContext::new() }))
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
        let node = &self.group().node;
        if site::current_node().is_some_and(|job| job.is_within(node)) {
            // A child held the last reference. It cannot wait for itself.
            node.cancel();
            node.close();
        } else {
            node.abandon();
        }
    }
}

/// The future of [`AsyncScope::join`]. Once it has been polled, the scope ends with its last child
/// even if this is dropped.
#[must_use = "futures do nothing unless awaited"]
pub struct JoinScope {
    all_ended: Wait<Node>,
    fuse: Option<Arc<Fuse<Infallible>>>,
}

impl Future for JoinScope {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.all_ended.source().close();
        ready!(Pin::new(&mut self.all_ended).poll(cx));
        if let Some(Fault::Panic(panic)) = self.fuse.as_ref().and_then(|fuse| fuse.take_fault()) {
            panic.rethrow();
        }
        Poll::Ready(())
    }
}

opaque_debug! { JoinScope; }
