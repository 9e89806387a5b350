//! Work that must finish: shields, `finally` and `bracket`.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use super::CancellationToken;
use crate::context::{self, WithContext};
use crate::failure::{Try, contain};
use crate::handles::value_or_rethrow;
use crate::runtime::cell::adopt;
use crate::runtime::current;
use crate::runtime::exit::Due;
use crate::runtime::job::{ActiveJob, Branch, Hold, Outcome, Trigger};
use crate::runtime::park::park;
use crate::stack;
use crate::sync::Mutex;
use crate::task::ScopedTask;

/// The future of [`shield`](crate::TaskExt::shield), [`finally`](crate::TaskExt::finally) and
/// [`bracket`]: work that, once it is armed, is seen through to its end.
///
/// It runs in place. If the task that awaits it is cancelled, that task is polled until the work
/// has ended, and only then dropped.
///
/// # Dropping
///
/// A `bracket` is armed from the start, and the others by their first poll. Before that, dropping
/// it only drops its captures. After, it is cancelled and adopted by the nearest enclosing job,
/// which does not end before it. With no such job it ends on the current tokio runtime (with the
/// `tokio` feature), or else on a fallback thread.
#[must_use = "futures do nothing unless awaited"]
pub struct Guarded<T> {
    /// Absent once it has ended. The lock is there to make it `Sync`.
    work: Mutex<Option<Work<T>>>,
    /// Cancels the body of a `finally` or a `bracket`. A shield has none.
    stop_body: Option<CancellationToken>,
    armed: Option<Due>,
    phase: Phase,
    hold: Hold,
    /// [`abandon`], which has bounds that a `Drop` cannot ask for.
    abandon: fn(Work<T>, Due, Option<&ActiveJob<'_>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unpolled,
    Running,
    /// It was first polled in a cancelled job.
    RunningOnlyCleanUp,
    /// Its body was cancelled, and its clean-up has ended.
    Parked,
}

type Work<T> = Pin<Box<dyn Future<Output = Try<T>> + Send>>;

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
/// The release runs shielded, and learns how the body ended. It runs exactly once, even if the
/// bracket is dropped unpolled, or is first polled in a cancelled task. The body then never starts.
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
    let mut bracket = Guarded::with_body(|stop| async move {
        let result = until_cancelled(&stop, async { body(&mut resource).await }).await;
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
    });
    bracket.armed = Some(Due::new());
    bracket
}

pub(crate) fn finally<T: Send + 'static>(
    body: impl Future<Output = T> + Send + 'static,
    clean_up: impl Future<Output = ()> + Send + 'static,
) -> Guarded<T> {
    Guarded::with_body(|stop| async move {
        let result = until_cancelled(&stop, body).await;
        after_clean_up(result, shielded(clean_up).await)
    })
}

pub(crate) fn shield<T: Send + 'static>(
    body: impl Future<Output = T> + Send + 'static,
) -> Guarded<T> {
    Guarded::new(shielded(body), None)
}

/// Runs `body` where no cancellation reaches it.
pub(super) async fn shielded<F: Future>(body: F) -> Try<F::Output> {
    run_branch(body, Trigger::Shield).await
}

/// Runs `body` until it ends, or is polled with `stop` fired. No waker is registered
/// with `stop`, since whoever fires it polls this next.
async fn until_cancelled<F: Future>(stop: &CancellationToken, body: F) -> Try<F::Output> {
    run_branch(body, Trigger::Signal(&stop.0)).await
}

async fn run_branch<F: Future>(body: F, trigger: Trigger<'_>) -> Try<F::Output> {
    let mut branch = pin!(Branch::new(body));
    poll_fn(|cx| current::with_job(|outer| branch.as_mut().poll(outer, trigger, cx.waker()))).await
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
    fn with_body<W>(work: impl FnOnce(CancellationToken) -> W) -> Self
    where
        W: Future<Output = Try<T>> + Send + 'static,
    {
        let stop_body = CancellationToken::new();
        Self::new(work(stop_body.clone()), Some(stop_body))
    }

    fn new(
        work: impl Future<Output = Try<T>> + Send + 'static,
        stop_body: Option<CancellationToken>,
    ) -> Self {
        // Adopted work is polled from somewhere else, and must keep the context that it began in.
        let work = Box::pin(async { WithContext::new(work, context::capture()).await });
        let (work, hold) = (Mutex::new(Some(work as Work<T>)), Hold::default());
        Self { work, stop_body, armed: None, phase: Phase::Unpolled, hold, abandon }
    }
}

fn abandon<T: Send + 'static>(work: Work<T>, due: Due, adopter: Option<&ActiveJob<'_>>) {
    let work = async {
        let _due = due;
        drop(work.await);
    };
    adopt(work, context::capture(), adopter);
}

impl<T> Guarded<T> {
    fn poll_in(&mut self, job: Option<&ActiveJob<'_>>, cx: &mut Context<'_>) -> Poll<T> {
        // A body that has begun goes on to its next suspension, which a wind-down follows.
        let must_stop = job.is_some_and(match self.phase {
            Phase::Unpolled => ActiveJob::is_cancelled,
            Phase::Running | Phase::RunningOnlyCleanUp => ActiveJob::is_winding_down,
            Phase::Parked => return park(cx.waker()),
        });
        self.phase = match (self.phase, must_stop, &self.stop_body) {
            (Phase::Unpolled, true, None) => return park(cx.waker()),
            (Phase::Unpolled, true, Some(_)) => Phase::RunningOnlyCleanUp,
            (Phase::Unpolled, false, _) => Phase::Running,
            (phase, ..) => phase,
        };
        if must_stop {
            self.stop_body.iter().for_each(CancellationToken::cancel);
        }
        self.armed.get_or_insert_with(Due::new);

        let work = self.work.get_mut().as_mut().expect("a future was polled after it had ended");
        let Poll::Ready(result) = stack::ensure(|| work.as_mut().poll(cx)) else {
            self.hold.renew(job, cx.waker());
            return Poll::Pending;
        };
        (*self.work.get_mut(), self.armed) = (None, None);
        self.hold.release();
        if Outcome::of(&result) == Outcome::Cancelled {
            self.phase = Phase::Parked;
            return park(cx.waker());
        }
        Poll::Ready(value_or_rethrow(result))
    }
}

impl<T> Future for Guarded<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        current::with_job(|job| self.poll_in(job, cx))
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        let Some(work) = self.work.get_mut().take() else { return };
        let Some(due) = self.armed.take() else {
            // Unarmed work may hold another such future, and so on without limit.
            return stack::ensure(|| contain(|| drop(work)));
        };
        self.stop_body.iter().for_each(CancellationToken::cancel);
        current::with_job(|job| {
            if self.phase == Phase::RunningOnlyCleanUp {
                job.into_iter().for_each(ActiveJob::mark_rearmed);
            }
            (self.abandon)(work, due, job);
        });
    }
}

opaque_debug! { Guarded[T]; }
