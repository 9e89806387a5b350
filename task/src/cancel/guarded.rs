//! Work that must finish: shields, `finally` and `bracket`.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use crate::context::{self, WithContext};
use crate::failure::{Try, contain};
use crate::handles::{PollTry, SemiFuture, promise, value_or_rethrow};
use crate::runtime::job::{Boundary, GuardedWork, Lineage, Moment, Node, Outcome, Owned};
use crate::stack;
use crate::sync::Mutex;
use crate::task::ScopedTask;

/// The future of [`shield`](crate::TaskExt::shield), [`finally`](crate::TaskExt::finally) and
/// [`bracket`]: work that, once it has been polled, is seen through to its end.
///
/// It runs in place. If the task that awaits it is cancelled, it goes on, on that task's executor,
/// and the task is dropped after it has ended.
///
/// # Dropping
///
/// Before its first poll, dropping it only drops its captures. After, it is cancelled and adopted
/// by the nearest enclosing job, which does not end before it. With no such job it ends on the
/// current tokio runtime (with the `tokio` feature), or else on a fallback thread.
#[must_use = "futures do nothing unless awaited"]
pub struct Guarded<T> {
    state: Arming,
    result: SemiFuture<T>,
}

enum Arming {
    /// The lock is there to make the work `Sync`.
    Unarmed(Arc<Node>, Mutex<Option<GuardedWork>>),
    Armed(Owned),
    Over,
}

/// How the body of a [`bracket`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// It returned a value.
    Completed,
    /// It panicked. The panic is rethrown after the release.
    Panicked,
    /// It was cancelled, or the bracket was dropped.
    Cancelled,
}

/// Lends `resource` to `body`, and then gives it to `release`, however the body ended.
///
/// The release runs shielded, and learns how the body ended. Like
/// [`finally`](crate::TaskExt::finally), it is armed by the first poll.
///
/// `body` returns a [`ScopedTask`], since stable Rust cannot ask that an async closure's future be
/// `Send`. Give a `#[task]` function that takes `&mut R`, or wrap an async block as here.
///
/// ```
/// use cotask::{Exit, ScopedTask, blocking_wait, bracket};
///
/// let written = bracket(
///     Vec::new(),
///     |log| ScopedTask::new(async move { log.push("insert"); log.len() }),
///     |log, exit| async move { assert_eq!((log, exit), (vec!["insert"], Exit::Completed)) },
/// );
/// assert_eq!(blocking_wait(written), 1);
/// ```
///
/// # Panics
///
/// It rethrows the body's panic, or else the release's.
pub fn bracket<R, T, C>(
    mut resource: R,
    body: impl for<'r> FnOnce(&'r mut R) -> ScopedTask<'r, T> + Send + 'static,
    release: impl FnOnce(R, Exit) -> C + Send + 'static,
) -> Guarded<T>
where
    R: Send + 'static,
    T: Send + 'static,
    C: IntoFuture<Output = (), IntoFuture: Send>,
{
    Guarded::new(|guard| async move {
        let result = until_cancelled(&guard, async { body(&mut resource).await }).await;
        let exit = match Outcome::of(&result) {
            Outcome::Value => Exit::Completed,
            Outcome::Failure => Exit::Panicked,
            Outcome::Cancelled => Exit::Cancelled,
        };
        let release = async move {
            let release = release(resource, exit).into_future();
            release.await;
        };
        after_clean_up(result, shielded(release).await)
    })
}

pub(crate) fn finally<T: Send + 'static>(
    body: impl Future<Output = T> + Send + 'static,
    clean_up: impl Future<Output = ()> + Send + 'static,
) -> Guarded<T> {
    Guarded::new(|guard| async move {
        let result = until_cancelled(&guard, body).await;
        after_clean_up(result, shielded(clean_up).await)
    })
}

pub(crate) fn shield<T: Send + 'static>(
    body: impl Future<Output = T> + Send + 'static,
) -> Guarded<T> {
    Guarded::new(|_| shielded(body))
}

/// Runs `body` where no cancellation reaches it.
pub(super) async fn shielded<F: Future>(body: F) -> Try<F::Output> {
    let mut boundary = pin!(Boundary::new(body));
    poll_fn(|cx| boundary.as_mut().poll(cx, Lineage::Shielded, |_| false)).await
}

/// Runs `body` until it ends, or is suspended with `guard` cancelled. No wake is needed for that,
/// since whoever cancels a guard's owner goes on to claim the guard, which polls it.
async fn until_cancelled<F: Future>(guard: &Arc<Node>, body: F) -> Try<F::Output> {
    let mut boundary = pin!(Boundary::new(body));
    poll_fn(|cx| {
        boundary.as_mut().poll(cx, Lineage::Under(guard), |watch| {
            watch.moment != Moment::Start && guard.is_cancelled()
        })
    })
    .await
}

/// The body's result, unless only the clean-up panicked. A second panic goes to the hook.
fn after_clean_up<T>(body: Try<T>, clean_up: Try<()>) -> Try<T> {
    match clean_up {
        Err(panic) if Outcome::of(&body) != Outcome::Failure => {
            contain(|| drop(body));
            Err(panic)
        }
        _ => body,
    }
}

impl<T: Send + 'static> Guarded<T> {
    fn new<W>(work: impl FnOnce(Arc<Node>) -> W) -> Self
    where
        W: Future<Output = Try<T>> + Send + 'static,
    {
        /// Ends the node even if the work is dropped because nothing can wake it.
        struct EndOnDrop(Arc<Node>);

        impl Drop for EndOnDrop {
            fn drop(&mut self) {
                self.0.end(Outcome::Cancelled);
            }
        }

        let (node, (promise, result)) = (Node::guard(), promise());
        let (work, guard) = (work(node.clone()), EndOnDrop(node.clone()));
        let work = Box::pin(async move {
            let guard = guard;
            // Once claimed, the work is polled from somewhere else.
            let result = WithContext::new(work, context::capture()).await;
            let outcome = Outcome::of(&result);
            promise.forward(result);
            guard.0.end(outcome);
        });
        Self { state: Arming::Unarmed(node, Mutex::new(Some(work))), result }
    }
}

impl<T> Future for Guarded<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let work = match &self.state {
            Arming::Unarmed(node, work) => {
                let work = work.lock().take();
                self.state = Arming::Armed(Owned::here(node.clone()));
                work
            }
            Arming::Armed(node) => {
                node.follow_owner();
                node.take_guarded_work()
            }
            Arming::Over => None,
        };
        if let (Some(mut work), Arming::Armed(node)) = (work, &self.state)
            && stack::ensure(|| work.as_mut().poll(cx)).is_pending()
        {
            node.return_guarded_work(work);
            return Poll::Pending;
        }
        let result = ready!(self.result.poll_try(cx));
        self.state = Arming::Over;
        Poll::Ready(value_or_rethrow(result))
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        // Unarmed work may hold another such future, and so on without limit.
        stack::ensure(|| contain(|| self.state = Arming::Over));
    }
}

opaque_debug! { Guarded[T]; }
