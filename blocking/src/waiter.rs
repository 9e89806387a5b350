//! The wakers of one blocking wait, and what the thread does between polls.

use std::cell::Cell;
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use cotask_task::__internal::Signal;
use cotask_task::__internal::sync::atomic::{Ordering, fence};
use cotask_task::__internal::sync::{Spinner, per_thread};

use crate::thread_queue;

per_thread! {
    /// Kept between waits, so that a wait need not allocate.
    static SPARE: Cell<Option<Box<Waiter>>> = Cell::new(None);
}

pub(crate) struct Waiter {
    signal: Arc<Signal>,
    /// The future's waker. It is dropped before a sleep, so that the thread learns when nobody else
    /// holds a clone.
    waker: Option<Waker>,
    /// Counts the clones of `waker`.
    shared_waker: Weak<WakeFuture>,
    /// Tells the thread of work in its queue, without a poll of the future.
    queue_waker: Waker,
    spinner: Spinner,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Turn {
    Woken,
    /// Nothing can wake the future any more.
    Stranded,
}

/// The waker of the future. Dropping the last clone wakes the thread, which then finds that nothing
/// can wake the future.
struct WakeFuture(Arc<Signal>);

impl Waiter {
    /// The waiter of one of this thread's earlier waits, or else a new one.
    #[inline]
    pub(crate) fn reuse() -> Box<Self> {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Self::new)
    }

    #[cold]
    fn new() -> Box<Self> {
        let signal = Arc::<Signal>::default();
        let (queue_waker, spinner) = (signal.clone().into(), Spinner::new());
        Box::new(Self { signal, waker: None, shared_waker: Weak::new(), queue_waker, spinner })
    }

    /// Keeps the waiter for the thread's next wait, unless the thread is exiting.
    #[inline(always)]
    pub(crate) fn recycle(mut self: Box<Self>) {
        if self.waker.is_none() || self.shared_waker.strong_count() > 1 {
            self.disown_waker();
        }
        if let Ok(Some(displaced)) = SPARE.try_with(|spare| spare.replace(Some(self))) {
            drop(displaced);
        }
    }

    /// Gives up a waker that something else still holds. If the next wait reused it, that stale clone
    /// would make it seem that the next future could still be woken.
    #[cold]
    fn disown_waker(&mut self) {
        (self.waker, self.shared_waker) = (None, Weak::new());
    }

    #[inline]
    pub(crate) fn waker(&mut self) -> &Waker {
        match self.waker {
            Some(ref waker) => waker,
            None => self.renew_waker(),
        }
    }

    #[cold]
    fn renew_waker(&mut self) -> &Waker {
        let waker = self.shared_waker.upgrade();
        let waker = waker.unwrap_or_else(|| Arc::new(WakeFuture(self.signal.clone())));
        self.shared_waker = Arc::downgrade(&waker);
        self.waker.insert(waker.into())
    }

    /// Runs the thread's queue until the future needs a poll.
    pub(crate) fn next_turn(&mut self) -> Turn {
        loop {
            // The queue goes first, so that a future that yields lets the queued tasks run.
            let has_run = thread_queue::run(&self.queue_waker);
            let is_unreachable = self.shared_waker.strong_count() == 0;
            // The last holder's wake, if there was one, came before its drop.
            fence(Ordering::Acquire);
            let raised = self.signal.take();
            if raised & Signal::WOKEN != 0 {
                return Turn::Woken;
            } else if is_unreachable {
                return Turn::Stranded;
            } else if !has_run && raised == 0 {
                self.idle();
            }
        }
    }

    /// Runs the thread's queue until its tasks have ended.
    pub(crate) fn drain_queue(&mut self, cancel: bool) {
        let roster = thread_queue::roster();
        roster.drain(self.queue_waker.clone());
        if cancel {
            roster.cancel_all();
        }
        loop {
            self.signal.take();
            if !thread_queue::run(&self.queue_waker) {
                if roster.is_empty() {
                    return;
                }
                self.idle();
            }
        }
    }

    fn idle(&mut self) {
        let signal = &self.signal;
        if self.spinner.spin(|| signal.is_raised().then_some(())).is_none() {
            self.waker = None;
            if !signal.is_raised() {
                signal.sleep();
            }
            self.spinner.woke();
        }
    }
}

impl Wake for WakeFuture {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.raise(Signal::WOKEN);
    }
}

impl Drop for WakeFuture {
    fn drop(&mut self) {
        self.0.raise(Signal::NUDGED);
    }
}
