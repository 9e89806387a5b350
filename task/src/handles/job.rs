//! The untyped handle of a job.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::CancelOnDrop;
use crate::notify::event::{Event, Wait};
use crate::runtime::job::{JobState, NodeRef};

/// A piece of concurrent work, without its result: something to watch, wait for or cancel.
///
/// Clones refer to the same job and are equal. Dropping one does nothing to the job, but
/// a lazy job is cancelled when no handle is left to start it.
///
/// ```
/// use cotask::{CpuThreadPool, JobState, blocking_wait};
///
/// let pool = CpuThreadPool::new(1);
/// let endless = pool.spawn(std::future::pending::<()>());
/// let job = endless.job();
/// job.cancel();
/// blocking_wait(job.join());
/// assert_eq!(job.state(), JobState::Cancelled);
/// ```
#[derive(Clone)]
pub struct Job(NodeRef, Option<Arc<Starter>>);

/// Shared by the handles of a lazy job. Once they have all gone nothing can start it, so there is
/// no need to keep it until its scope ends.
struct Starter(NodeRef);

impl Drop for Starter {
    fn drop(&mut self) {
        self.0.cancel_if_new();
    }
}

impl Job {
    pub(crate) fn new(node: NodeRef) -> Self {
        Self(node, None)
    }

    pub(crate) fn lazy(node: NodeRef) -> Self {
        Self(node.clone(), Some(Arc::new(Starter(node))))
    }

    /// Where the job is in its life.
    pub fn state(&self) -> JobState {
        self.0.state()
    }

    /// Queues a lazy job, and returns whether this call did so.
    pub fn start(&self) -> bool {
        self.0.start()
    }

    /// Cancels the job and all beneath it, without waiting for them. Its parent is unaffected.
    ///
    /// A job that has not begun never runs, and its captures are dropped here. One that has is
    /// dropped on its executor, at its next suspension and after its clean-up.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// A guard that [cancels](Self::cancel) the job when it is dropped.
    pub fn cancel_on_drop(self) -> CancelOnDrop<Self> {
        CancelOnDrop::new(self, Self::cancel)
    }

    /// Starts the job if it is lazy, and waits until it has ended. This never rethrows.
    pub fn join(&self) -> Join {
        Join {
            ended: Wait::new(self.0.end_event()),
            node: self.0.clone(),
            _starter: self.1.clone(),
        }
    }

    /// Calls `callback` with the final state: on the thread that ends the job, or at once if it has
    /// ended. Callbacks run in the order in which they were added, and their panics go to the
    /// [failure hook](crate::set_failure_hook).
    pub fn on_completion(&self, callback: impl FnOnce(JobState) + Send + 'static) {
        let job = self.0.clone();
        self.0.on_end(move || callback(job.state()));
    }
}

impl PartialEq for Job {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Job {}

impl Hash for Job {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Job").field(&self.state()).finish()
    }
}

/// The future of [`Job::join`]. Dropping it does nothing to the job.
#[must_use = "futures do nothing unless awaited"]
pub struct Join {
    ended: Wait<Event>,
    node: NodeRef,
    _starter: Option<Arc<Starter>>,
}

impl Future for Join {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.node.start();
        Pin::new(&mut self.ended).poll(cx)
    }
}

opaque_debug! { Join; }
