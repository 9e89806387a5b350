//! How a future tells its job that it must end before the job's body is dropped.
//!
//! A future holds its job by marking it at each poll that suspends. So a job is held by just what
//! its body was awaiting in its last poll, and that costs one store.
//!
//! A combinator with wakers of its own, such as `FuturesUnordered`, polls only the children that
//! were woken. A hold beneath one is *hidden*, and leaves its waker in the job's node. The job
//! wakes it to tell it of a cancellation, and to find out whether it is still awaited.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use slab::Slab;

use super::cancel::Subscription;
use super::{ActiveJob, Node, NodeRef};
use crate::failure::contain;
use crate::notify::tree::shrink_if_empty;
use crate::runtime::current;
use crate::sync::HAS_CLOCK;

const SHORTEST_RECHECK: Duration = Duration::from_millis(1);
const LONGEST_RECHECK: Duration = Duration::from_secs(1);

/// Part of each future that can hold its job. Dropping it releases the hold.
#[derive(Default)]
pub(crate) struct Hold(Option<Box<Hidden>>);

struct Hidden {
    node: NodeRef,
    key: usize,
    waker: Arc<Waker>,
}

#[derive(Default)]
pub(super) struct HiddenHolds {
    /// In `Arc`s, so that no waker is cloned or dropped under the node's lock.
    wakers: Slab<Arc<Waker>>,
    /// Where the search for one to wake goes on.
    cursor: usize,
    /// Has the job look again whether they are awaited, and how long it has been told to wait.
    recheck: Option<(Subscription, Duration)>,
}

impl Hold {
    /// Holds `job` until its next poll, for a future that is answering `Pending` to `waker`.
    #[inline]
    pub(crate) fn renew(&mut self, job: Option<&ActiveJob<'_>>, waker: &Waker) {
        let Some(job) = job else { return self.release() };
        job.set_held(true);
        if job.waker().will_wake(waker) { self.release() } else { self.hide(job, waker) }
    }

    #[inline]
    pub(crate) fn release(&mut self) {
        if self.0.is_some() {
            self.0 = None;
        }
    }

    #[cold]
    fn hide(&mut self, job: &ActiveJob<'_>, waker: &Waker) {
        let node = job.node().share();
        if self.0.as_ref().is_some_and(|h| h.node == node && h.waker.will_wake(waker)) {
            return;
        }
        let waker = Arc::new(waker.clone());
        let mut links = node.links.lock();
        let key = links.rare().hidden_holds.wakers.insert(waker.clone());
        node.state.note_hidden_holds(&mut links, true);
        drop(links);
        self.0 = Some(Box::new(Hidden { node, key, waker }));
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        let mut links = self.node.links.lock();
        // A node that has ended has let go of its list.
        if !self.node.state.has_ended() {
            let wakers = &mut links.rare().hidden_holds.wakers;
            wakers.remove(self.key);
            shrink_if_empty(wakers);
            let has_any = !wakers.is_empty();
            self.node.state.note_hidden_holds(&mut links, has_any);
        }
    }
}

impl Node {
    pub(super) fn wake_hidden_holds(&self) {
        if self.state.has_hidden_holds() {
            let holds = self.links.lock().rare().hidden_holds.wakers.clone();
            holds.iter().for_each(|(_, waker)| contain(|| waker.wake_by_ref()));
        }
    }

    /// Has `job`, whose node this is, polled after a pause that doubles each time.
    pub(super) fn wake_job_later(&self, job: &ActiveJob<'_>) {
        if !HAS_CLOCK {
            return;
        }
        let last = self.links.lock().rare().hidden_holds.recheck.take();
        let pause = last.map_or(SHORTEST_RECHECK, |(_, pause)| LONGEST_RECHECK.min(2 * pause));
        let timer = Subscription::at(job.now() + pause, job.clock(), job.waker());
        self.links.lock().rare().hidden_holds.recheck = Some((timer, pause));
    }

    /// Wakes the same one for as long as it holds, so all the searches together are linear.
    pub(super) fn wake_one_hidden_hold(&self) {
        let mut links = self.links.lock();
        let HiddenHolds { wakers, cursor, .. } = &mut links.rare().hidden_holds;
        let key = (*cursor..wakers.capacity()).chain(0..*cursor).find(|&k| wakers.contains(k));
        let Some(key) = key else { return };
        *cursor = key;
        let waker = wakers[key].clone();
        drop(links);
        contain(|| waker.wake_by_ref());
    }
}

/// Holds the current job for a handle that awaits `child`, a child of some scope.
///
/// A cancelled job waits for the child only if the same cancellation is winding the child's scope
/// down. A timeout around the handle ends only the wait.
pub(crate) fn hold_for_child(child: &Node) {
    current::with_job(|job| {
        let Some(job) = job else { return };
        let is_scope_winding_down = || {
            let mut winding_down = job.cancellers().take_while(|job| job.is_winding_down());
            winding_down
                .find(|job| job.is_scope_of(child) || job.trigger().has_fired(|| job.now()))
                .is_some_and(|job| job.is_scope_of(child))
        };
        if !job.is_winding_down() || is_scope_winding_down() {
            job.set_held(true);
        }
    });
}
