//! Keeps a long line of foreign wakers from overflowing the stack.
//!
//! A combinator such as `FuturesUnordered` gives each child a waker that wakes its own. With one at
//! every level, a wake recurses through them all. So every so often on the way down, if the waker
//! has changed, a task passes on a *relay*, which makes sure of the stack before it wakes. The task
//! keeps its relay, so that what is beneath it sees the same waker at each poll.
#![deny(unsafe_code)]

use std::cell::Cell;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use crate::failure::contain;
use crate::runtime::current;
use crate::runtime::job::ActiveJob;
use crate::stack;
use crate::sync::{per_thread, with_replaced};

/// The stack that polls use between two relays. A wake uses about as much.
const SPACING: usize = 16 << 10;

per_thread! {
    static LAST: Cell<Option<Mark>> = Cell::new(None);
    /// An unshared target that leads nowhere, so that a relay which comes and goes allocates nothing.
    static SPARE: Cell<Option<Arc<Target>>> = Cell::new(None);
}

/// The last place on the stack where a relay was considered, and the waker that went on from there.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Mark {
    stack: usize,
    waker: *const (),
}

pub(super) struct Relay(Arc<Target>);

struct Target(Waker);

/// Runs `poll` with the task's waker, or with its `relay`, which is made if one is due.
#[inline(always)]
pub(super) fn with_relay<R>(
    relay: &mut Option<Relay>,
    cx: &mut Context<'_>,
    poll: impl FnOnce(&mut Context<'_>) -> R,
) -> R {
    let mut here = Mark { stack: stack::in_use(), waker: cx.waker().data() };
    let mut needs_relay = relay.is_some();
    match LAST.with(Cell::get) {
        Some(last) if !needs_relay && here.stack < last.stack + SPACING => here = last,
        Some(last) => needs_relay |= here.waker != last.waker && may_recurse(cx.waker()),
        None => {}
    }
    let relayed = needs_relay.then(|| Relay::waker_for(relay, cx.waker()));
    here.waker = relayed.as_ref().map_or(here.waker, Waker::data);
    let mut cx = Context::from_waker(relayed.as_ref().unwrap_or(cx.waker()));
    LAST.with(|last| with_replaced(last, Some(here), || poll(&mut cx)))
}

/// A waker with no data leads nowhere, and those of a collect make sure of the stack themselves.
fn may_recurse(waker: &Waker) -> bool {
    let is_of_collect =
        |job: &ActiveJob<'_>| job.is_child_of_collect() && job.waker().will_wake(waker);
    !waker.data().is_null() && !current::with_job(|job| job.is_some_and(is_of_collect))
}

impl Relay {
    fn new(waker: Waker) -> Self {
        if let Ok(Some(mut spare)) = SPARE.try_with(Cell::take)
            && let Some(target) = Arc::get_mut(&mut spare)
        {
            target.0 = waker;
            return Self(spare);
        }
        Self(Arc::new(Target(waker)))
    }

    #[cold]
    fn waker_for(relay: &mut Option<Self>, target: &Waker) -> Waker {
        let kept = relay.take().filter(|relay| relay.0.0.will_wake(target));
        let kept = kept.unwrap_or_else(|| Self::new(target.clone()));
        Waker::from(relay.insert(kept).0.clone())
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some(target) = Arc::get_mut(&mut self.0) {
            target.release();
            _ = SPARE.try_with(|spare| spare.set(Some(self.0.clone())));
        }
    }
}

impl Target {
    /// It never unwinds, since the task may have been freed without its handle knowing yet.
    fn release(&mut self) {
        let waker = mem::replace(&mut self.0, Waker::noop().clone());
        contain(|| stack::ensure(|| drop(waker)));
    }
}

impl Wake for Target {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        stack::ensure(|| self.0.wake_by_ref());
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.release();
    }
}
