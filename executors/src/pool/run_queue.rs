//! The order in which queued runnables run.
//!
//! First in, first out is fair, but it runs a recursive fan-out breadth first, which holds the
//! whole tree in memory. Depth first holds one path, but starves everything else. So there are
//! both:
//!
//! - What a running task starts goes on a [`Stack`], which runs first, and depth first.
//! - Everything else waits in a FIFO: outside submissions, stolen work, and most wakes and yields.
//! - At the end of a time slice the stack is *parked* as a whole. The runnables that are in the
//!   FIFO then have their turn, and after them the stack that has been parked longest.
//!
//! That leaves the runnables at the bottom of a stack, which could wait for as long as the
//! recursion above them lasts. The end of a slice therefore also *splits* a stack: it moves some
//! of them to the FIFO. Each may be the root of another large recursion, and if all were started in
//! time the order would be breadth first again. So a split that has added to the parked stacks
//! delays the next by the square of their number, in slices. One recursion then has about 15 stacks
//! after a second, and 200 after an hour.

use std::collections::VecDeque;
use std::time::Instant;
use std::{iter, mem};

use cotask_task::Runnable;

use super::stack::Stack;
use super::time_slice::SLICE;

/// Bounds how long a steal or a split holds the queue's lock.
const MAX_TAKEN: usize = 1024;
/// An idle FIFO keeps room for this many runnables.
const KEPT_CAPACITY: usize = 4096;

/// How a runnable came to be queued.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// The running task, which came from this queue, started or woke it.
    Running,
    /// It was the running task, and has yielded.
    Yield,
    /// It has nothing to do with this queue's running task.
    Outside,
}

#[derive(Default)]
pub(super) struct RunQueue {
    stack: Stack,
    fifo: VecDeque<Runnable>,
    parked: VecDeque<Stack>,
    /// How many runnables the parked stacks hold.
    parked_len: usize,
    /// How many runnables of the FIFO run before the next parked stack.
    round: usize,
    /// How many runnables at the back of the FIFO have been woken since the last pop.
    fresh: usize,
    last_split: Option<Split>,
}

#[derive(Clone, Copy)]
struct Split {
    time: Instant,
    /// How many stacks were parked just before it.
    parked: usize,
    /// The turn of the stack that it split.
    turn: Option<Instant>,
}

impl RunQueue {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.stack.len() + self.fifo.len() + self.parked_len
    }

    #[inline(always)]
    pub(super) fn push(&mut self, runnable: Runnable, origin: Origin) {
        match origin {
            Origin::Running if !runnable.has_started() => self.stack.push_child(runnable),
            Origin::Running => {
                if let Err(root) = self.stack.push_parent(runnable) {
                    self.fifo.push_back(root);
                    self.fresh += 1;
                }
            }
            // From the FIFO, it would overtake the stack at the end of the slice.
            Origin::Yield if self.has_only_stack() => self.stack.push_last(runnable),
            Origin::Yield | Origin::Outside => self.fifo.push_back(runnable),
        }
    }

    /// Adds outside submissions to the FIFO. They may have waited for all of the last step, so they
    /// go ahead of the tasks that it woke.
    pub(super) fn append(&mut self, batch: &mut Vec<Runnable>) {
        let older = self.fifo.len().saturating_sub(mem::take(&mut self.fresh));
        batch.extend(self.fifo.drain(older..));
        self.fifo.extend(batch.drain(..));
    }

    /// Adds stolen runnables ahead of the FIFO, since they have done their waiting elsewhere.
    pub(super) fn prepend(&mut self, batch: &mut Vec<Runnable>) {
        self.round += batch.len();
        batch.drain(..).rev().for_each(|runnable| self.fifo.push_front(runnable));
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Runnable> {
        self.fresh = 0;
        if self.parked_len > 0 && self.stack.is_empty() && self.is_round_over() {
            self.unpark();
        }
        self.stack.pop().or_else(|| {
            self.round = self.round.saturating_sub(1);
            self.fifo.pop_front()
        })
    }

    /// Whether the runnables that were in the FIFO at the end of a slice have all had their turn.
    #[inline]
    pub(super) fn is_round_over(&self) -> bool {
        self.round == 0 || self.fifo.is_empty()
    }

    /// Lets the rest of the queue go ahead of the stack. Returns whether a split was due, which is
    /// also when the queue can afford to take on more roots from elsewhere.
    pub(super) fn end_slice(&mut self, now: Instant) -> bool {
        if self.stack.turn.is_none() {
            self.stack.turn = Some(now);
        }
        let is_round_over = self.is_round_over();
        // Until the round is over, the last split has not shown how many stacks it adds.
        let splits = (is_round_over || self.parked.is_empty()) && self.is_split_due(now);
        if splits {
            self.split(now);
        }
        if !self.stack.is_empty() && !self.has_only_stack() {
            self.parked_len += self.stack.len();
            self.parked.push_back(mem::take(&mut self.stack));
        }
        if is_round_over {
            self.round = self.fifo.len();
        }
        splits
    }

    /// Splits the stack that has waited longest for that. It keeps its turn until a split of it has
    /// added to the parked stacks, so that all its short tasks get out.
    fn split(&mut self, now: Instant) {
        let parked = self.parked.len();
        let spent = self.last_split.filter(|last| parked > last.parked).and_then(|last| last.turn);
        let stacks = iter::once(&mut self.stack).chain(&mut self.parked);
        let candidates = stacks.filter_map(|stack| {
            if stack.turn == spent {
                stack.turn = Some(now);
            }
            // A stack of one level is being run in order, and starves nothing.
            (stack.shallowest_len() < stack.len()).then_some(stack)
        });
        let victim = candidates.min_by_key(|stack| stack.turn);
        self.last_split =
            Some(Split { time: now, parked, turn: victim.as_ref().and_then(|stack| stack.turn) });
        if let Some(stack) = victim {
            let count = half(stack.shallowest_len());
            self.fifo.extend(stack.take_shallowest(count));
        }
        self.parked_len = self.parked.iter().map(Stack::len).sum();
    }

    /// Moves runnables to `loot`: half of the FIFO, or else half of a stack's shallowest level.
    pub(super) fn steal_into(&mut self, loot: &mut Vec<Runnable>) {
        if !self.fifo.is_empty() {
            let count = half(self.fifo.len());
            self.round = self.round.saturating_sub(count);
            loot.extend(self.fifo.drain(..count));
        } else if let Some(stack) = self.parked.front_mut() {
            let count = half(stack.shallowest_len());
            loot.extend(stack.take_shallowest(count));
            self.parked_len -= count;
            if stack.is_empty() {
                self.parked.pop_front();
            }
        } else {
            let count = half(self.stack.shallowest_len());
            loot.extend(self.stack.take_shallowest(count));
        }
    }

    pub(super) fn into_runnables(self) -> impl Iterator<Item = Runnable> {
        let parked = self.parked.into_iter().flat_map(Stack::into_runnables);
        self.stack.into_runnables().chain(self.fifo).chain(parked)
    }

    /// Gives back the memory of a spike.
    pub(super) fn shrink(&mut self) {
        self.stack.shrink();
        self.fifo.shrink_to(KEPT_CAPACITY);
        self.parked.shrink_to_fit();
    }

    #[cold]
    fn unpark(&mut self) {
        self.stack = self.parked.pop_front().expect("a stack is parked");
        self.parked_len -= self.stack.len();
    }

    #[inline]
    fn has_only_stack(&self) -> bool {
        !self.stack.is_empty() && self.fifo.is_empty() && self.parked.is_empty()
    }

    fn is_split_due(&self, now: Instant) -> bool {
        let parked = self.parked.len();
        let slices = u32::try_from(parked.saturating_pow(2)).unwrap_or(u32::MAX);
        self.last_split
            .is_none_or(|last| parked <= last.parked || now - last.time >= SLICE * slices)
    }
}

fn half(count: usize) -> usize {
    count.div_ceil(2).min(MAX_TAKEN)
}
