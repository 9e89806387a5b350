//! How nodes join the tree, move in it and leave it.

use std::sync::Arc;
use std::{mem, ptr};

use super::Outcome;
use super::node::{
    CANCELLED, CLOSED, CUT_SHORT, Child, ENDED, Flags, HAS_RESULT, Links, NEW, Node, OWNED, PARENT,
    ParentLink, SHIELDED, Standing, Work,
};
use crate::children::shrink_if_empty;
use crate::event::Listener;
use crate::failure::contain;
use crate::runtime::site;
use crate::sync::MutexGuard;

impl Node {
    /// Makes this a child of `parent`, or of nobody. Under a job that is cancelled or has ended, it
    /// is cancelled on the spot.
    pub(crate) fn move_to(self: &Arc<Self>, parent: Option<&Arc<Self>>) {
        let link = parent.and_then(|parent| parent.insert(self));
        // Read after the insertion, so that either we see the flag or its setter sees us.
        let is_refused = parent.is_some_and(|parent| link.is_none() || parent.is_cancelled());
        let inherited =
            if parent.is_some_and(|parent| parent.is_shielded()) { SHIELDED } else { 0 };

        let mut links = self.links.lock();
        self.change_flags(&mut links, inherited, 0);
        let stale = if self.has(ENDED) { link } else { mem::replace(&mut links.parent, link) };
        drop(links);

        self.leave(stale);
        if is_refused {
            self.cancel();
        }
    }

    pub(super) fn is_under_current_job(&self) -> bool {
        let current = site::with_current(|site| site.map(|site| ptr::from_ref(site.job.node())));
        self.links.lock().parent.as_ref().map(|link| Arc::as_ptr(&link.node)) == current
    }

    pub(crate) fn is_within(self: Arc<Self>, ancestor: &Arc<Self>) -> bool {
        let parent_of = |node: &Arc<Self>| Some(node.links.lock().parent.as_ref()?.node.clone());
        std::iter::successors(Some(self), parent_of).any(|node| Arc::ptr_eq(&node, ancestor))
    }

    /// Leaves the parent, which takes back any offer of a result.
    pub(super) fn withdraw(&self, mut links: MutexGuard<'_, Links>) {
        let link = links.parent.take();
        drop(links);
        self.leave(link);
    }

    /// Starts a lazy job, and returns whether this call did so.
    pub(crate) fn start(self: &Arc<Self>) -> bool {
        let mut links = self.links.lock();
        if !self.has(NEW) || self.has(CANCELLED) {
            return false;
        }
        self.change_flags(&mut links, 0, NEW);
        let parent = links.parent.clone();
        let Work::Cell { lazy, .. } = &mut links.work else { return false };
        let first_step = lazy.take().expect("a new job has its first step");
        drop(links);

        // If the parent has ended meanwhile, dropping the step cancels the job.
        let is_wanted = parent.is_none_or(|link| {
            link.node.links.lock().set_standing(link.key, self, Some(Standing::Running))
        });
        if is_wanted {
            first_step.submit();
        }
        is_wanted
    }

    /// Ends the job, unless it has ended, and then each closed ancestor that waited only for it.
    pub(crate) fn end(&self, outcome: Outcome) {
        if !self.has(ENDED) {
            end_idle_ancestors(self.end_alone(self.links.lock(), Some(outcome)));
        }
    }

    /// Lets a job that is polled in place end as soon as its children have.
    pub(crate) fn close(&self) {
        let mut links = self.links.lock();
        self.change_flags(&mut links, CLOSED, 0);
        end_idle_ancestors(self.end_alone(links, None));
    }

    fn insert(self: &Arc<Self>, child: &Arc<Self>) -> Option<ParentLink> {
        let mut links = self.links.lock();
        if self.has(ENDED) {
            return None;
        }
        let standing = if child.has(NEW) { Standing::Dormant } else { Standing::Running };
        links.running += usize::from(standing == Standing::Running);
        links.has_unclaimed = true;
        self.change_flags(&mut links, PARENT, 0);
        let key = links.children.insert(Child { node: child.clone(), standing });
        Some(ParentLink { node: self.clone(), key })
    }

    fn leave(&self, link: Option<ParentLink>) {
        end_idle_ancestors(link.and_then(|link| link.settle(self, None, 0)));
    }

    /// Ends this node, and returns its parent if that may now end too. With no `outcome`, the node
    /// ends only if no child is running.
    fn end_alone(
        &self,
        mut links: MutexGuard<'_, Links>,
        outcome: Option<Outcome>,
    ) -> Option<Arc<Self>> {
        if self.has(ENDED) || (outcome.is_none() && links.running > 0) {
            return None;
        }
        let children = mem::take(&mut links.children);
        let has_result = match outcome {
            Some(outcome) => outcome != Outcome::Cancelled,
            None => {
                self.has(HAS_RESULT)
                    || children.iter().any(|(_, child)| child.standing == Standing::Offering)
            }
        };
        let failed = outcome.is_some_and(|outcome| outcome != Outcome::Value);
        let flags =
            ENDED | if failed { CANCELLED } else { 0 } | if has_result { HAS_RESULT } else { 0 };
        self.change_flags(&mut links, flags, NEW);
        // An offer keeps its link, for the owner to withdraw it by.
        let offer = (has_result && self.has(OWNED)).then_some(Standing::Offering);
        let parent = if offer.is_some() { links.parent.clone() } else { links.parent.take() };
        let (work, waker) = (mem::take(&mut links.work), links.waker.take());
        drop(links);

        contain(|| drop(waker));
        if let Work::InPlace { host: Some(host) } = work {
            host.queue.close(Some(site::home()));
        }
        for (_, child) in children.iter().filter(|(_, child)| child.standing == Standing::Dormant) {
            child.node.cancel();
        }
        if self.ended.set() {
            self.ended.take_listeners().for_each(Listener::notify);
        }
        parent?.settle(self, offer, if self.is_cancelled() { CUT_SHORT } else { 0 })
    }
}

fn end_idle_ancestors(mut idle: Option<Arc<Node>>) {
    while let Some(node) = idle {
        idle = node.end_alone(node.links.lock(), None);
    }
}

impl ParentLink {
    /// Tells the parent that `child` no longer runs under it. If it was the last, this wakes the
    /// parent, or returns it if it is closed and so must be ended.
    fn settle(self, child: &Node, standing: Option<Standing>, flags: Flags) -> Option<Arc<Node>> {
        let mut links = self.node.links.lock();
        self.node.change_flags(&mut links, flags, 0);
        let was_running = links.running;
        links.set_standing(self.key, child, standing);
        if links.running > 0 || was_running == 0 {
            return None;
        }
        if self.node.has(CLOSED) && matches!(links.work, Work::InPlace { .. }) {
            drop(links);
            return Some(self.node);
        }
        // A waker that is only there for an interrupt stays.
        let waker = if links.is_waiting { links.waker.take() } else { None };
        drop(links);
        if let Some(waker) = waker {
            Listener::Wake(waker).notify();
        }
        None
    }
}

impl Links {
    /// Changes the standing of `child` or, given none, removes it. Returns whether it was listed:
    /// a link can outlive its entry, whose key may then be another's.
    fn set_standing(&mut self, key: usize, child: &Node, standing: Option<Standing>) -> bool {
        let Some(entry) = self.children.get_mut(key).filter(|entry| ptr::eq(&*entry.node, child))
        else {
            return false;
        };
        self.running -= usize::from(entry.standing == Standing::Running);
        self.running += usize::from(standing == Some(Standing::Running));
        match standing {
            Some(standing) => entry.standing = standing,
            None => drop(self.children.remove(key)),
        }
        shrink_if_empty(&mut self.children);
        true
    }

    pub(super) fn children_where(
        &self,
        wanted: impl Fn(&Child) -> bool,
    ) -> impl Iterator<Item = Arc<Node>> {
        self.children
            .iter()
            .filter(move |(_, child)| wanted(child))
            .map(|(_, child)| child.node.clone())
    }
}
