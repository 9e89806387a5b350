//! What a scope's body launches its children with.

use std::convert::{Infallible, identity};

use super::group::Group;
use crate::handles::{Job, SemiFuture};

/// Launches the children of a [`scope`](crate::scope()), a
/// [`supervisor_scope`](crate::supervisor_scope) or an [`AsyncScope`](crate::AsyncScope).
///
/// Children are queued on the scope's executor, or run in place if there is none. They have the
/// scope's context plus their launcher's. A child may keep a clone of this, to launch siblings; one
/// that is launched after the scope has ended or been cancelled never runs. Dropping it does
/// nothing to the children.
#[derive(Clone)]
pub struct Scope(pub(super) Group<Infallible>);

impl Scope {
    /// Starts a child that gives nothing. For a value use [`spawn`](Self::spawn), and for a child
    /// that can fail use a [`try_scope`](crate::try_scope), so that no `Err` is lost.
    ///
    /// ```compile_fail,E0271
    /// cotask::scope(|s| async move {
    ///     s.launch(async { "x".parse::<u8>() });
    /// });
    /// ```
    pub fn launch<F>(&self, child: F) -> Job
    where
        F: IntoFuture<Output = (), IntoFuture: Send + 'static>,
    {
        self.0.spawn(child.into_future(), Ok).job()
    }

    /// Adds a child that waits for [`Job::start`] or [`Job::join`]. It is cancelled if neither has
    /// come when the rest of the scope has ended, or when its last [`Job`] is dropped.
    pub fn launch_lazy<F>(&self, child: F) -> Job
    where
        F: IntoFuture<Output = (), IntoFuture: Send + 'static>,
    {
        self.0.defer(child.into_future(), Ok)
    }

    /// Starts a child, and gives its handle. Its panic goes to the handle under a supervisor, and
    /// otherwise to the scope, whether or not the handle is awaited. The handle then reports a
    /// cancellation. Dropping the handle does not stop the child.
    pub fn spawn<F>(&self, child: F) -> SemiFuture<F::Output>
    where
        F: IntoFuture<Output: Send + 'static, IntoFuture: Send + 'static>,
    {
        self.0.spawn(child.into_future(), Ok)
    }

    /// Cancels the children, present and future. The body goes on.
    pub fn cancel(&self) {
        self.0.node().cancel();
    }

    /// The job that the children are under. It is completing once the body has returned.
    pub fn job(&self) -> Job {
        Job::new(self.0.node().share())
    }
}

/// The [`Scope`] of a [`try_scope`](crate::try_scope), whose children give `Result`s.
pub struct TryScope<E>(pub(super) Group<E>);

impl<E: Send + 'static> TryScope<E> {
    /// [`Scope::launch`]. An `Err` ends the scope.
    pub fn launch<T: Send + 'static, F>(&self, child: F) -> Job
    where
        F: IntoFuture<Output = Result<T, E>, IntoFuture: Send + 'static>,
    {
        self.0.spawn(child.into_future(), identity).job()
    }

    /// [`Scope::launch_lazy`]. An `Err` ends the scope.
    pub fn launch_lazy<T: Send + 'static, F>(&self, child: F) -> Job
    where
        F: IntoFuture<Output = Result<T, E>, IntoFuture: Send + 'static>,
    {
        self.0.defer(child.into_future(), identity)
    }

    /// [`Scope::spawn`]. An `Err` ends the scope, so the handle gives only the value.
    pub fn spawn<T: Send + 'static, F>(&self, child: F) -> SemiFuture<T>
    where
        F: IntoFuture<Output = Result<T, E>, IntoFuture: Send + 'static>,
    {
        self.0.spawn(child.into_future(), identity)
    }

    /// [`Scope::cancel`].
    pub fn cancel(&self) {
        self.0.node().cancel();
    }

    /// [`Scope::job`].
    pub fn job(&self) -> Job {
        Job::new(self.0.node().share())
    }
}

impl<E> Clone for TryScope<E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

opaque_debug! {
    Scope;
    TryScope[E];
}
