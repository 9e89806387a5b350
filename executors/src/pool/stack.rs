//! The waiting runnables of one recursive fan-out, deepest first.

use std::collections::VecDeque;
use std::time::Instant;

use cotask_task::Runnable;

/// An idle stack keeps this many levels, and room for this many runnables in each.
const KEPT_LEVELS: usize = 64;
const KEPT_CAPACITY: usize = 256;

/// Runnables by their depth in a tree of tasks. The deepest come out first, and those of one depth
/// in the order in which they went in.
///
/// No task knows its depth, so it is inferred from the runnable that was popped last, which is the
/// one that is running: a task that it starts is one level deeper, and a task that it wakes is
/// taken for its parent, one level up. A wrong guess changes only the order.
#[derive(Default)]
pub(super) struct Stack {
    /// Since when it has waited to be split.
    pub(super) turn: Option<Instant>,
    /// `levels[n]` holds depth `n + 1`. Those beyond `levels[depth]` are empty.
    levels: VecDeque<VecDeque<Runnable>>,
    /// The depth of the running task. That of the tree's root is 0.
    depth: usize,
    len: usize,
}

impl Stack {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds a task that the running one has started.
    #[inline]
    pub(super) fn push_child(&mut self, child: Runnable) {
        if self.is_empty() {
            self.depth = 0;
        }
        if self.depth == self.levels.len() {
            self.levels.push_back(VecDeque::new());
        }
        self.push_at(self.depth, child);
    }

    /// Adds a task that the running one has woken, or gives it back if it would be a root. As each
    /// wake climbs a level, tasks that keep waking each other soon leave the stack.
    #[inline]
    pub(super) fn push_parent(&mut self, parent: Runnable) -> Result<(), Runnable> {
        if self.is_empty() || self.depth < 2 {
            return Err(parent);
        }
        self.push_at(self.depth - 2, parent);
        Ok(())
    }

    /// Adds a runnable behind all the others. The stack must not be empty.
    #[inline(always)]
    pub(super) fn push_last(&mut self, runnable: Runnable) {
        self.trim();
        self.push_at(0, runnable);
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Runnable> {
        self.len = self.len.checked_sub(1)?;
        let mut index = self.depth.min(self.levels.len() - 1);
        loop {
            if let Some(runnable) = self.levels[index].pop_front() {
                self.depth = index + 1;
                return Some(runnable);
            }
            index -= 1;
        }
    }

    /// How many runnables wait at the shallowest depth that has any.
    pub(super) fn shallowest_len(&mut self) -> usize {
        self.trim();
        self.levels.front().map_or(0, VecDeque::len)
    }

    /// Removes the first `count` runnables of the shallowest level, which must have that many. In a
    /// recursion they stand for the most work.
    pub(super) fn take_shallowest(&mut self, count: usize) -> impl Iterator<Item = Runnable> {
        self.trim();
        self.len -= count;
        self.levels.front_mut().map(|level| level.drain(..count)).into_iter().flatten()
    }

    pub(super) fn into_runnables(self) -> impl Iterator<Item = Runnable> {
        self.levels.into_iter().rev().flatten()
    }

    /// Gives back the memory of a spike, if the stack is empty.
    pub(super) fn shrink(&mut self) {
        if self.is_empty() {
            self.levels.truncate(KEPT_LEVELS);
            self.levels.shrink_to(KEPT_LEVELS);
            self.levels.iter_mut().for_each(|level| level.shrink_to(KEPT_CAPACITY));
        }
    }

    #[inline(always)]
    fn push_at(&mut self, index: usize, runnable: Runnable) {
        self.levels[index].push_back(runnable);
        self.len += 1;
    }

    /// Renumbers the depths so that the shallowest runnable is at depth 1.
    #[inline]
    fn trim(&mut self) {
        while !self.is_empty() && self.levels[0].is_empty() {
            self.drop_first_level();
        }
    }

    /// The empty level goes to the far end, so that its memory is used again.
    #[cold]
    fn drop_first_level(&mut self) {
        self.levels.rotate_left(1);
        self.depth -= 1;
    }
}
