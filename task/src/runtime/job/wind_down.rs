//! Cancelling a subtree, claiming its work, and waiting for it.

use std::mem;
use std::sync::Arc;
use std::task::{Poll, Wake, Waker, ready};

use super::node::{CANCELLED, CLOSED, ENDED, GuardedWork, Node, OWNED, Standing, Work};
use crate::event::Listener;
use crate::runtime::cell::{CellRef, spawn_must_finish};
use crate::runtime::site;

impl Node {
    /// Flags this node and all beneath it, and only then disturbs their cells. So a task that sees
    /// a relative end as cancelled also sees that it is cancelled itself.
    pub(crate) fn cancel(&self) {
        if self.has(CANCELLED | ENDED) {
            return;
        }
        let (mut unvisited, mut cells) = (Vec::new(), Vec::new());
        cells.extend(self.flag_as_cancelled(&mut unvisited));
        while let Some(node) = unvisited.pop() {
            cells.extend(node.flag_as_cancelled(&mut unvisited));
        }
        cells.into_iter().rev().for_each(|cell| cell.cancel());
    }

    /// Unless that has been done, adds the children to `unvisited` and gives the node's cell.
    fn flag_as_cancelled(&self, unvisited: &mut Vec<Arc<Self>>) -> Option<CellRef> {
        let mut links = self.links.lock();
        if self.has(CANCELLED | ENDED) {
            return None;
        }
        self.change_flags(&mut links, CANCELLED, 0);
        unvisited.extend(links.children_where(|_| true));
        let Work::Cell { link: Some(link), .. } = &links.work else { return None };
        Some(link.upgrade())
    }

    /// Cancels a boundary from outside its poll, and has it polled.
    pub(crate) fn interrupt(&self) {
        self.cancel();
        let waker = self.links.lock().waker.take();
        if let Some(waker) = waker {
            Listener::Wake(waker).notify();
        }
    }

    pub(super) fn wake_on_interrupt(&self, waker: &Waker) {
        let waker = waker.clone();
        let replaced = self.links.lock().waker.replace(waker);
        drop(replaced);
    }

    /// Puts a guard's future back after a poll, unless it was claimed meanwhile.
    pub(crate) fn return_guarded_work(&self, work: GuardedWork) {
        let mut links = self.links.lock();
        if self.has(CLOSED) {
            drop(links);
            spawn_must_finish(work, site::home());
        } else {
            links.work = Work::Guard(Some(work));
        }
    }

    /// Steps 1 to 3 of winding down. Gives whether the body has a result to collect.
    pub(super) fn poll_wound_down(&self, waker: &Waker) -> Poll<bool> {
        self.cancel();
        let mut links = self.links.lock();
        let has_unclaimed = mem::take(&mut links.has_unclaimed);
        let unclaimed = has_unclaimed.then(|| links.children_where(|_| true).collect());
        drop(links);
        claim(unclaimed.unwrap_or_default());

        ready!(self.poll_idle(waker));
        let mut links = self.links.lock();
        let offers: Vec<_> =
            links.children_where(|child| child.standing == Standing::Offering).collect();
        // Each offer earns one poll, whether or not the body collects it then.
        links.children.retain(|_, child| child.standing != Standing::Offering);
        drop(links);
        if !offers.is_empty() {
            site::begin_delivery();
        }
        Poll::Ready(!offers.is_empty())
    }

    /// After the body has ended, waits for the work that this job has adopted.
    pub(super) fn poll_adopted(&self, waker: &Waker) -> Poll<()> {
        let links = self.links.lock();
        if links.running == 0 {
            return Poll::Ready(());
        }
        // These have owners that outlived the body, and go under whichever job polls them next.
        let escaped: Vec<_> = links.children_where(|child| child.node.has(OWNED)).collect();
        drop(links);
        escaped.iter().for_each(|node| node.withdraw(node.links.lock()));
        self.poll_idle(waker)
    }

    fn poll_idle(&self, waker: &Waker) -> Poll<()> {
        let mut waker = Some(waker.clone());
        let mut links = self.links.lock();
        links.is_waiting = links.running > 0;
        if !links.is_waiting {
            return Poll::Ready(());
        }
        mem::swap(&mut links.waker, &mut waker);
        Poll::Pending
    }
}

/// Takes over the work in these subtrees that their owners will not poll again.
pub(super) fn claim(mut unvisited: Vec<Arc<Node>>) {
    while let Some(node) = unvisited.pop() {
        // Another thread's `cancel` may not have got this far, and a claimed guard must see the
        // flag.
        node.cancel();
        let mut links = node.links.lock();
        if node.has(CLOSED | ENDED) {
            continue;
        }
        match &mut links.work {
            Work::Cell { .. } => {}
            Work::Guard(work) => {
                let work = work.take();
                node.change_flags(&mut links, CLOSED, 0);
                drop(links);
                if let Some(work) = work {
                    spawn_must_finish(work, site::home());
                }
            }
            Work::InPlace { host } => {
                let host = host.take();
                unvisited.extend(links.children_where(|_| true));
                drop(links);
                if let Some(host) = host {
                    host.queue.close(Some(site::home()));
                }
                node.close();
            }
        }
    }
}

/// As a waker, a node interrupts its boundary. A timer or a token can then cancel the work beneath
/// it even while the boundary's own thread is busy.
impl Wake for Node {
    fn wake(self: Arc<Self>) {
        self.interrupt();
    }
}
