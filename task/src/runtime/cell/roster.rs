//! The list of an executor's suspended tasks.
//!
//! A cell is enrolled, and withdrawn before it finishes, by the holder of its stage. So a cell that
//! is found here under the lock is not done, and by rule 1 is still allocated.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::{fmt, mem};

use crossbeam_utils::CachePadded;

use super::raw::RawCell;
use super::reference::CellRef;
use crate::failure::contain;
use crate::frame::{self, AsyncBacktrace};
use crate::runtime::current;
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::atomic::{AtomicU8, AtomicU32};
use crate::sync::{Mutex, SHARDS, own_shard};

/// A shard keeps room for this many cells when it empties.
const KEPT_CAPACITY: usize = 256;

/// Every task of a long chain of hops is traced, so each trace must take bounded time.
const JOBS_PER_TRACE: usize = 256;

const DRAINING: u8 = 1 << 0;
const CANCELLING: u8 = 1 << 1;
const TRACING: u8 = 1 << 2;

/// The tasks that have suspended on an executor and not yet ended, for an
/// [`Executor`](crate::Executor) that has to wait for them, cancel them or describe them. A task
/// finds it through [`Executor::roster`](crate::Executor::roster).
///
/// A task that ends in its first step is never listed, and costs nothing.
#[derive(Default)]
pub struct Roster {
    /// Whether the executor is running, draining or cancelling. The shards' locks order it: a task
    /// reads it after locking a shard, and whoever changes it then locks each shard.
    mode: AtomicU8,
    shards: [CachePadded<Mutex<Vec<RawCell>>>; SHARDS],
    observer: Mutex<Option<Arc<Waker>>>,
    traces: Mutex<BTreeMap<usize, AsyncBacktrace>>,
}

/// Where a cell is listed. The orderings come from the stage's owner and the shard's lock.
#[derive(Default)]
pub(super) struct Place {
    /// Counted from 1, so that 0 is a cell that has not been enrolled.
    shard: AtomicU8,
    position: AtomicU32,
}

impl Roster {
    /// How many tasks are listed.
    pub fn len(&self) -> usize {
        self.shards.iter().map(|shard| shard.lock().len()).sum()
    }

    /// Whether no task is listed.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// From now on, cancels each task as soon as nothing can wake it, and wakes `observer` whenever
    /// the roster may have become empty.
    pub fn drain(&self, observer: Waker) {
        let replaced = self.observer.lock().replace(Arc::new(observer));
        drop(replaced);
        self.sweep(DRAINING, CellRef::drain);
    }

    /// From now on, cancels each of the executor's tasks, listed or not, except for clean-up.
    pub fn cancel_all(&self) {
        self.sweep(CANCELLING, |task| task.0.cancel_unless_shielded());
    }

    /// Finds where each listed task is suspended, by waking them all. `run` gives the executor time
    /// to run them; a task that it does not reach is left out.
    pub fn backtraces(&self, run: impl FnOnce()) -> Vec<AsyncBacktrace> {
        self.sweep(TRACING, CellRef::wake);
        run();
        self.mode.fetch_and(!TRACING, Relaxed);
        mem::take(&mut *self.traces.lock()).into_values().collect()
    }

    fn sweep(&self, mode: u8, visit: impl Fn(&CellRef)) {
        self.mode.fetch_or(mode, Relaxed);
        for shard in &self.shards {
            let tasks: Vec<CellRef> = shard.lock().iter().copied().map(CellRef::new).collect();
            tasks.into_iter().for_each(|task| visit(&task));
        }
    }

    #[inline]
    fn is(&self, mode: u8) -> bool {
        self.mode.load(Relaxed) & mode != 0
    }

    #[inline]
    pub(super) fn is_watching(&self) -> bool {
        self.is(CANCELLING | TRACING)
    }

    pub(super) fn is_cancelling(&self) -> bool {
        self.is(CANCELLING)
    }

    pub(super) fn is_tracing(&self) -> bool {
        self.is(TRACING)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn trace<T>(&self, cell: RawCell, poll: impl FnOnce() -> Poll<T>) -> Poll<T> {
        let (polled, mut trace) = frame::record(|| frame::enter_root(poll));
        if polled.is_pending() {
            current::complete_trace(&mut trace, JOBS_PER_TRACE);
            self.traces.lock().insert(cell.0.addr().get(), trace);
        }
        polled
    }

    #[inline]
    fn is_enrolled(cell: RawCell) -> bool {
        cell.header().place.shard.load(Relaxed) != 0
    }

    #[inline]
    pub(super) fn enrol(cell: RawCell) {
        if !Self::is_enrolled(cell)
            && let Some(roster) = cell.executor().borrow_roster()
        {
            roster.insert(cell);
        }
    }

    #[inline]
    pub(super) fn withdraw(cell: RawCell) {
        if Self::is_enrolled(cell)
            && let Some(roster) = cell.executor().borrow_roster()
        {
            roster.remove(cell);
        }
    }

    fn insert(&self, cell: RawCell) {
        let index = own_shard();
        // The branches of one poll may be on several threads.
        if cell.header().place.shard.compare_exchange(0, index + 1, Relaxed, Relaxed).is_err() {
            return;
        }
        let mut shard = self.shards[usize::from(index)].lock();
        let position = u32::try_from(shard.len()).expect("too many suspended tasks");
        cell.header().place.position.store(position, Relaxed);
        shard.push(cell);
        drop(shard);
        if self.is(DRAINING) {
            CellRef::new(cell).drain();
        }
        if self.is(CANCELLING) {
            cell.cancel_unless_shielded();
        }
    }

    fn remove(&self, cell: RawCell) {
        let index = cell.header().place.shard.load(Relaxed) - 1;
        let mut shard = self.shards[usize::from(index)].lock();
        let position = cell.header().place.position.load(Relaxed);
        shard.swap_remove(position as usize);
        if let Some(moved) = shard.get(position as usize) {
            moved.header().place.position.store(position, Relaxed);
        }
        if !shard.is_empty() {
            return;
        }
        shard.shrink_to(KEPT_CAPACITY);
        drop(shard);
        if self.is(DRAINING) {
            let observer = self.observer.lock().clone();
            if let Some(observer) = observer {
                contain(|| observer.wake_by_ref());
            }
        }
    }
}

impl fmt::Debug for Roster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Roster").field("len", &self.len()).finish()
    }
}
