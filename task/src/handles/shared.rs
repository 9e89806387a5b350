//! One result for many waiters.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::semi_future::ends_the_waiter;
use super::{Job, PollTry, SemiFuture, TryHandle, value_or_rethrow};
use crate::failure::{Exception, Try};
use crate::notify::event::{Event, Wait};
use crate::runtime::cell::JoinHandle;
use crate::runtime::job::NodeRef;
use crate::runtime::park::park;
use crate::sync::Mutex;

/// A handle that can be cloned, from [`SemiFuture::shared`].
///
/// Every waiter gets a clone of the value. If the task panicked, the first gets the payload and the
/// others a panic with the same message. Dropping the last clone is like dropping the `SemiFuture`.
///
/// ```
/// use cotask::{blocking_wait, promise};
///
/// let (promise, result) = promise();
/// let first = result.shared();
/// let second = first.clone();
/// promise.set_value("done").unwrap();
/// assert_eq!(blocking_wait(async { (first.await, second.await) }), ("done", "done"));
/// ```
///
/// # Panics
///
/// As for [`SemiFuture`].
pub struct Shared<T> {
    slot: Arc<Mutex<Slot<T>>>,
    node: NodeRef,
    ended: Wait<Event>,
}

struct Slot<T> {
    handle: JoinHandle<T>,
    /// The value is behind an `Arc` so that it is cloned outside the lock.
    taken: Option<Try<Arc<T>>>,
}

impl<T: Clone> SemiFuture<T> {
    /// A handle that can be cloned, for many waiters.
    pub fn shared(self) -> Shared<T> {
        let handle = self.0;
        let node = handle.node();
        Shared {
            ended: Wait::new(node.end_event()),
            node,
            slot: Arc::new(Mutex::new(Slot { handle, taken: None })),
        }
    }
}

impl<T> Shared<T> {
    /// The job, to watch, wait for or cancel.
    pub fn job(&self) -> Job {
        Job::new(self.node.clone())
    }

    /// Gives the value or the [`Exception`], without unwinding.
    pub fn await_try(self) -> TryHandle<Self> {
        TryHandle(self)
    }
}

impl<T> Slot<T> {
    fn read(&mut self) -> Try<Arc<T>> {
        let duplicate =
            |result: &Try<Arc<T>>| result.as_ref().map(Arc::clone).map_err(Exception::duplicate);
        if let Some(taken) = &self.taken {
            return duplicate(taken);
        }
        let result =
            self.handle.take_result().expect("a handle was shared after it had given its result");
        let result = result.map(Arc::new);
        self.taken = Some(duplicate(&result));
        result
    }
}

impl<T: Clone> PollTry for Shared<T> {
    type Value = T;

    fn poll_try(&mut self, cx: &mut Context<'_>) -> Poll<Try<T>> {
        if Pin::new(&mut self.ended).poll(cx).is_pending() {
            let task = self.slot.lock().handle.task();
            task.announce_wait();
            return Poll::Pending;
        }
        let outcome = self.slot.lock().handle.outcome();
        if outcome.is_some_and(ends_the_waiter) {
            return park(cx.waker());
        }
        let result = self.slot.lock().read();
        Poll::Ready(result.map(|value| T::clone(&value)))
    }
}

impl<T: Clone> Future for Shared<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        self.poll_try(cx).map(value_or_rethrow)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        let ended = Wait::new(self.ended.source().clone());
        Self { slot: self.slot.clone(), node: self.node.clone(), ended }
    }
}

opaque_debug! { Shared[T]; }
