//! Trying again after a pause.

use std::f64::consts::TAU;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pin_project_lite::pin_project;

use super::{Sleep, sleep};
use crate::runtime::current;
use crate::runtime::park::park;

/// How often [`retry`] tries again, and how long it pauses first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use = "a backoff does nothing until it is given to `retry`"]
pub struct Backoff {
    retries: u32,
    shortest: Duration,
    longest: Duration,
    jitter: f64,
}

impl Backoff {
    /// Up to `retries` more attempts after the first, with no pause.
    pub const fn immediate(retries: u32) -> Self {
        Self::exponential(retries, Duration::ZERO, Duration::ZERO)
    }

    /// Up to `retries` more attempts after the first. The pause starts at `shortest` and doubles
    /// each time, up to `longest`, with a [jitter](Self::with_jitter) of 0.2. No pause is below
    /// `shortest`.
    pub const fn exponential(retries: u32, shortest: Duration, longest: Duration) -> Self {
        Self { retries, shortest, longest, jitter: 0.2 }
    }

    /// Multiplies each pause by `e^x`, where `x` is normal with this standard deviation, before it
    /// is held to its bounds. 0 turns jitter off.
    ///
    /// # Panics
    ///
    /// If `deviation` is negative or not finite.
    #[track_caller]
    pub const fn with_jitter(self, deviation: f64) -> Self {
        assert!(
            deviation.is_finite() && deviation >= 0.0,
            "jitter must be finite and not negative"
        );
        Self { jitter: deviation, ..self }
    }

    fn pause_after(&self, earlier_retries: u32) -> Duration {
        let doubled = self.shortest.as_secs_f64() * f64::from(earlier_retries.min(1000)).exp2();
        let jittered = doubled * (self.jitter * standard_normal()).exp();
        let pause = Duration::try_from_secs_f64(jittered).unwrap_or(Duration::MAX);
        pause.min(self.longest).max(self.shortest)
    }
}

/// By the Box-Muller transform.
fn standard_normal() -> f64 {
    let seed = current::with_clock(|clock| {
        clock.map_or_else(|| fastrand::u64(..), |clock| clock.random())
    });
    let mut random = fastrand::Rng::with_seed(seed);
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
}

/// Runs a fresh future from `attempt`, in place, until one gives `Ok` or the retries are spent. It
/// then gives the last result.
///
/// A panic is not retried, and neither is an error once the task has been cancelled.
///
/// An attempt may borrow by `&`, but cannot hold a `&mut` that `attempt` captured. Put such a value
/// in an async mutex.
///
/// ```
/// use std::time::Duration;
/// use cotask::{Backoff, blocking_wait, retry};
///
/// let backoff = Backoff::exponential(5, Duration::from_millis(1), Duration::from_secs(1));
/// let mut replies = [Err("busy"), Err("busy"), Err("denied"), Ok(200)].into_iter();
/// let request = retry(backoff, || std::future::ready(replies.next().unwrap()));
/// assert_eq!(blocking_wait(request.when(|error| *error == "busy")), Err("denied"));
/// ```
pub fn retry<A, F, T, E>(backoff: Backoff, attempt: A) -> Retry<A, F::IntoFuture, fn(&E) -> bool>
where
    A: FnMut() -> F,
    F: IntoFuture<Output = Result<T, E>>,
{
    Retry {
        attempt,
        is_transient: |_| true,
        start: |attempt| attempt().into_future(),
        should_retry: |_, result| result.is_err(),
        backoff,
        retried: 0,
        running: None,
        pause: None,
    }
}

pin_project! {
    /// The future of [`retry`]. Dropping it drops the attempt under way, and makes no other.
    #[must_use = "futures do nothing unless awaited"]
    pub struct Retry<A, F: Future, P> {
        attempt: A,
        is_transient: P,
        // These call the closures. With bounds instead, rustc could not prove that a task is `Send`
        // if it awaits a `timeout` around a retry that borrows.
        start: fn(&mut A) -> F,
        should_retry: fn(&mut P, &F::Output) -> bool,
        backoff: Backoff,
        retried: u32,
        #[pin]
        running: Option<F>,
        pause: Option<Sleep>,
    }
}

impl<A, F: Future<Output = Result<T, E>>, T, E> Retry<A, F, fn(&E) -> bool> {
    /// Retries only the errors for which `is_transient` is true.
    pub fn when<P: FnMut(&E) -> bool>(self, is_transient: P) -> Retry<A, F, P> {
        let Self { attempt, start, backoff, retried, running, pause, .. } = self;
        let should_retry =
            |is_transient: &mut P, result: &F::Output| result.as_ref().is_err_and(is_transient);
        Retry { attempt, is_transient, start, should_retry, backoff, retried, running, pause }
    }
}

impl<A, F: Future, P> Future for Retry<A, F, P> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        loop {
            if let Some(pause) = this.pause {
                ready!(Pin::new(pause).poll(cx));
                // Even a pause of zero is a point at which a cancelled task ends.
                if current::is_cancelled() {
                    return park(cx.waker());
                }
                *this.pause = None;
            }
            let Some(running) = this.running.as_mut().as_pin_mut() else {
                this.running.set(Some((this.start)(this.attempt)));
                continue;
            };
            let result = ready!(running.poll(cx));
            this.running.set(None);
            if *this.retried == this.backoff.retries
                || !(this.should_retry)(this.is_transient, &result)
            {
                return Poll::Ready(result);
            }
            *this.pause = Some(sleep(this.backoff.pause_after(*this.retried)));
            *this.retried += 1;
        }
    }
}

opaque_debug! { Retry[A, F, P] where (F: Future); }
