//! How nodes join the tree, move in it and leave it.

use std::{iter, mem, ptr};

use super::node::{Child, ChildKind, Links, Node, ParentLink};
use super::{NodeRef, Outcome};
use crate::failure::contain;
use crate::notify::event::Listener;
use crate::runtime::Runnable;
use crate::sync::MutexGuard;

impl NodeRef {
    /// [`Node::move_to`] for a new node, to which this is the only reference.
    pub(crate) fn begin_under(&mut self, parent: &Node, kind: ChildKind) {
        let make_child = |key| {
            self.share_first(|state, links| {
                links.parent = Some(ParentLink { node: parent.share(), key });
                if parent.is_shielded() {
                    state.note_shielded_parent(links);
                }
            })
        };
        // Read after the insertion, so that either we see the flag or its setter sees us.
        if parent.insert(make_child, kind).is_none() || parent.is_cancelled() {
            self.cancel();
        }
    }
}

impl Node {
    /// Makes this a lazy child of `parent`, whose first step waits for [`Self::start`].
    pub(crate) fn defer_under(&self, parent: &Self, first_step: Runnable) {
        let mut links = self.links.lock();
        self.state.defer(&mut links);
        links.until_end.first_step = Some(first_step);
        drop(links);
        self.move_to(Some(parent), ChildKind::Dormant);
    }

    /// Starts a lazy job, and returns whether this call did so.
    pub(crate) fn start(&self) -> bool {
        let mut links = self.links.lock();
        if !self.state.start(&mut links) {
            return false;
        }
        let first_step = links.until_end.first_step.take().expect("a new job has its first step");
        drop(links);
        // A parent that is ending has made the job a running one already, and will cancel it.
        self.have_parent_wait();
        first_step.submit();
        true
    }

    /// Cancels a lazy job that has not been started.
    pub(crate) fn cancel_if_new(&self) {
        if self.state.is_new() {
            self.cancel();
        }
    }

    /// Makes this a child of `parent`, or of nobody. Under a job that is cancelled or has ended, it
    /// is cancelled on the spot.
    pub(super) fn move_to(&self, parent: Option<&Self>, kind: ChildKind) {
        let link = parent.and_then(|parent| {
            let key = parent.insert(|_| self.share(), kind)?;
            Some(ParentLink { node: parent.share(), key })
        });
        // Read after the insertion, so that either we see the flag or its setter sees us.
        let is_refused = parent.is_some_and(|parent| link.is_none() || parent.is_cancelled());

        let mut links = self.links.lock();
        if parent.is_some_and(|parent| parent.is_shielded()) {
            self.state.note_shielded_parent(&mut links);
        }
        let stale =
            if self.state.has_ended() { link } else { mem::replace(&mut links.parent, link) };
        drop(links);

        end_ancestors(stale.and_then(|link| link.remove(self)));
        if is_refused {
            self.cancel();
        }
    }

    /// Has the present parent wait for this node.
    pub(super) fn have_parent_wait(&self) {
        let link = self.links.lock().parent.clone();
        if let Some(ParentLink { node: parent, key }) = link {
            let mut links = parent.links.lock();
            parent.state.note_running_child(&mut links);
            links.set_standing(key, self, Some(ChildKind::Running));
        }
    }

    /// Lets a job that runs in place end, as soon as its children have.
    pub(crate) fn close(&self) {
        self.finish(Outcome::Value);
    }

    /// [`Self::close`] for an owner that will [poll for the end](Self::poll_end) next, and so need
    /// not be woken by it.
    pub(crate) fn close_in_poll(&self) {
        let mut links = self.links.lock();
        let _owner = links.until_end.waker.take();
        self.state.close(&mut links, Outcome::Value);
        end_ancestors(self.end_if_idle(links));
    }

    /// Notes how the job's body ended. The job ends as soon as its children have.
    pub(crate) fn finish(&self, outcome: Outcome) {
        if !self.state.has_ended() {
            let mut links = self.links.lock();
            self.state.close(&mut links, outcome);
            end_ancestors(self.end_if_idle(links));
        }
    }

    pub(super) fn parent(&self) -> Option<NodeRef> {
        Some(self.links.lock().parent.as_ref()?.node.clone())
    }

    pub(super) fn ancestors(&self) -> impl Iterator<Item = NodeRef> + use<> {
        iter::successors(self.parent(), |node| node.parent())
    }

    /// This node and those beneath it, but no more than `breadth` children of any one.
    pub(super) fn subtree(&self, breadth: usize) -> impl Iterator<Item = NodeRef> {
        let mut unvisited = vec![self.share()];
        iter::from_fn(move || {
            let node = unvisited.pop()?;
            unvisited.extend(node.links.lock().child_nodes().take(breadth));
            Some(node)
        })
    }

    /// Whether `other` is beneath this node. The way up is no longer than the subtree is large, so
    /// this takes time for the smaller of the two.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        other.ancestors().zip(self.subtree(usize::MAX)).any(|(node, _)| ptr::eq(&*node, self))
    }

    /// Adds the child that `make` gives for its key, and returns that key, unless this has ended.
    #[inline]
    fn insert(&self, make: impl FnOnce(usize) -> NodeRef, kind: ChildKind) -> Option<usize> {
        let mut links = self.links.lock();
        if self.state.has_ended() {
            return None;
        }
        if kind == ChildKind::Running {
            links.running += 1;
            self.state.note_running_child(&mut links);
        }
        Some(links.children.insert_with(|key| Child { node: make(key), kind }))
    }

    /// Ends this node if it may, and returns its parent if that may then end too.
    fn end_if_idle(&self, mut links: MutexGuard<'_, Links>) -> Option<NodeRef> {
        if !self.state.may_end(&links) {
            return None;
        }
        if !links.children.is_bare() {
            let unstarted = links.wait_for_dormant();
            if !unstarted.is_empty() {
                // Their captures may need clean-up. The last of them to end will end this node.
                drop(links);
                unstarted.iter().for_each(|child| child.cancel());
                return None;
            }
        }
        self.state.end(&mut links);
        // The children that are left have owners which outlived the body. Each goes under whichever
        // job polls it next.
        let escaped = mem::take(&mut links.children);
        let (parent, mut rest) = (links.parent.take(), mem::take(&mut links.until_end));
        drop(links);

        let waker = rest.waker.take();
        let ended = rest.rare.as_mut().and_then(|rare| rare.ended.take());
        contain(|| drop((escaped, rest)));
        ended.iter().for_each(|ended| ended.set_and_notify());
        waker.into_iter().map(Listener::Wake).for_each(Listener::notify);
        parent?.remove(self)
    }
}

fn end_ancestors(mut idle: Option<NodeRef>) {
    while let Some(node) = idle {
        idle = node.end_if_idle(node.links.lock());
    }
}

impl ParentLink {
    /// Takes `child` away from the parent. If it was the last that was running, this wakes the
    /// parent, or returns it if it is closed and so must be ended.
    fn remove(self, child: &Node) -> Option<NodeRef> {
        let state = &self.node.state;
        let mut links = self.node.links.lock();
        if child.state.has_failed() {
            state.note_failed_child(&mut links);
        }
        let was_running = links.running;
        links.set_standing(self.key, child, None);
        if links.running > 0 || was_running == 0 {
            return None;
        }
        if state.is_closed() {
            drop(links);
            return Some(self.node);
        }
        let waker = links.until_end.waker.take_if(|_| state.is_waiting());
        drop(links);
        waker.into_iter().map(Listener::Wake).for_each(Listener::notify);
        None
    }
}

impl Links {
    /// Changes the standing of `child` or, given none, removes it. A link can outlive its entry,
    /// whose key may then be another's.
    fn set_standing(&mut self, key: usize, child: &Node, kind: Option<ChildKind>) {
        let Some(entry) = self.children.get_mut(key).filter(|entry| ptr::eq(&*entry.node, child))
        else {
            return;
        };
        self.running -= usize::from(entry.kind == ChildKind::Running);
        self.running += usize::from(kind == Some(ChildKind::Running));
        match kind {
            Some(kind) => entry.kind = kind,
            None => self.children.remove(key),
        }
    }

    /// Makes the dormant children running ones, and returns them.
    fn wait_for_dormant(&mut self) -> Vec<NodeRef> {
        let mut dormant = Vec::new();
        for child in self.children.iter_mut() {
            if child.kind == ChildKind::Dormant {
                child.kind = ChildKind::Running;
                dormant.push(child.node.clone());
            }
        }
        self.running += dormant.len();
        dormant
    }

    pub(super) fn child_nodes(&self) -> impl Iterator<Item = NodeRef> {
        self.children.iter().map(|child| child.node.clone())
    }
}
