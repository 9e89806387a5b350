//! Putting idle workers to sleep, and waking them.
//!
//! A worker is *running*, *searching* for a runnable, or *asleep*. New work wakes a sleeper only if
//! nobody is searching, and a worker that is woken counts as searching from that moment.
//!
//! # Why no runnable is left behind
//!
//! The submitter (1) pushes, (2) fences, and (3) reads the counts. A worker that stops searching,
//! to sleep or to run a runnable, (a) updates the counts, (b) fences, and (c) looks at the queues.
//! A runnable would be missed if (3) saw the old counts and (c) the old queues. But one fence comes
//! first: if it is (2), then (c) sees the runnable, and the worker stays up or wakes another; if it
//! is (b), then (3) sees that the worker has stopped searching, and wakes a sleeper.
//!
//! A push to a local queue skips the fence when it sees no sleepers. There the queue's lock gives
//! the same order, since a worker takes that lock to look at the queue before it sleeps.
//!
//! # Watching
//!
//! Two tasks that wake each other, or a loop that starts a few small children and awaits them, keep
//! their worker's queue short, and that worker is about to run what is in it. No thief would take
//! it, and waking one each time would cost far more than the runnables. So a worker that has seen
//! this *watches*: it sleeps for a moment only, and meanwhile a short queue wakes nobody.

use std::time::Duration;

use cotask_task::__internal::sync::atomic::Ordering::{Relaxed, SeqCst};
use cotask_task::__internal::sync::atomic::{AtomicBool, AtomicUsize, fence};
use cotask_task::__internal::sync::{Condvar, Mutex, MutexGuard};
use crossbeam_utils::CachePadded;

/// A queue this short is left to its own worker, for as long as that keeps emptying it. The worker
/// would be done with a runnable before a thief had fetched it.
pub(super) const SHORT_QUEUE: usize = 4;
/// The longest that a short queue waits for a watcher, if its own worker stays busy.
const WATCH: Duration = Duration::from_micros(500);

#[derive(Default)]
pub(super) struct Sleep {
    searchers: CachePadded<AtomicUsize>,
    /// These four are written under the lock, and rarely, so reading them is cheap.
    sleepers: AtomicUsize,
    /// Counts the calls of [`Self::wake_all`].
    broadcasts: AtomicUsize,
    is_watched: AtomicBool,
    is_closed: AtomicBool,
    /// Wake-ups that no sleeper has taken yet. They count as searchers, not as sleepers.
    wakeups: Mutex<usize>,
    woken: Condvar,
}

/// What a worker finds in its last look before sleeping.
pub(super) enum LastLook {
    Work,
    Nothing,
    /// The pool is stopping, and has finished.
    Finished,
}

impl Sleep {
    /// Wakes a worker if need be, after a push to a local queue that now holds `length` runnables.
    #[inline]
    pub(super) fn announce_local(&self, length: usize) {
        if self.sleepers() > 0 {
            fence(SeqCst);
            if length > SHORT_QUEUE || !self.is_watched.load(Relaxed) {
                self.wake_unless_searching();
            }
        }
    }

    /// Wakes a worker if need be, after a fork has been offered. It counts as a short queue.
    pub(super) fn announce_fork(&self) {
        fence(SeqCst);
        if !self.is_watched.load(Relaxed) {
            self.wake_unless_searching();
        }
    }

    /// Wakes a worker if need be, after any push.
    #[inline]
    pub(super) fn announce(&self) {
        fence(SeqCst);
        self.wake_unless_searching();
    }

    #[inline]
    fn wake_unless_searching(&self) {
        if self.sleepers() > 0 && self.searchers() == 0 {
            self.wake(1);
        }
    }

    /// Wakes up to `count` sleepers.
    #[cold]
    pub(super) fn wake(&self, count: usize) {
        let mut wakeups = self.wakeups.lock();
        let count = count.min(self.sleepers());
        self.count_as_searching(count);
        *wakeups += count;
        drop(wakeups);
        (0..count).for_each(|_| self.woken.notify_one());
    }

    /// Wakes each sleeper. Wake-ups would not do: one worker could take them all in turn.
    pub(super) fn wake_all(&self) {
        let _lock = self.wakeups.lock();
        self.broadcasts.fetch_add(1, Relaxed);
        self.woken.notify_all();
    }

    pub(super) fn begin_search(&self) {
        self.searchers.fetch_add(1, Relaxed);
    }

    pub(super) fn searchers(&self) -> usize {
        self.searchers.load(Relaxed)
    }

    /// Ends a search other than by sleeping. Pushes woke nobody while it lasted, so the last
    /// searcher to leave wakes a sleeper if `has_work` finds more.
    pub(super) fn end_search(&self, has_work: impl FnOnce() -> bool) {
        if self.searchers.fetch_sub(1, Relaxed) == 1 {
            fence(SeqCst);
            if self.sleepers() > 0 && has_work() {
                self.wake(1);
            }
        }
    }

    /// Sleeps, unless `look` finds a reason not to. The caller is a searcher before and after.
    ///
    /// `look` is told whether the worker will watch, in which case it may pass over short queues.
    /// It runs under the lock, so no sleeper can get up meanwhile.
    pub(super) fn sleep(&self, wants_to_watch: bool, look: impl FnOnce(bool) -> LastLook) {
        let mut wakeups = self.wakeups.lock();
        if self.is_closed() {
            return;
        }
        let is_covered = self.is_watched.load(Relaxed);
        self.sleepers.store(self.sleepers() + 1, Relaxed);
        self.searchers.fetch_sub(1, Relaxed);
        fence(SeqCst);
        match look(wants_to_watch || is_covered) {
            LastLook::Work => self.count_as_searching(1),
            LastLook::Finished => {
                self.is_closed.store(true, Relaxed);
                let others = self.sleepers() - 1;
                self.count_as_searching(others + 1);
                *wakeups += others;
                self.woken.notify_all();
            }
            LastLook::Nothing if wants_to_watch && !is_covered => self.watch(wakeups),
            LastLook::Nothing => {
                let broadcast = self.broadcasts.load(Relaxed);
                while *wakeups == 0 && self.broadcasts.load(Relaxed) == broadcast {
                    wakeups = self.woken.wait(wakeups);
                }
                self.get_up(&mut wakeups);
            }
        }
    }

    fn watch(&self, wakeups: MutexGuard<'_, usize>) {
        self.is_watched.store(true, Relaxed);
        let (mut wakeups, _) = self.woken.wait_for(wakeups, WATCH);
        self.is_watched.store(false, Relaxed);
        self.get_up(&mut wakeups);
    }

    /// Takes a wake-up if there is one. Otherwise nobody has counted the caller as a searcher yet,
    /// so this does.
    fn get_up(&self, wakeups: &mut usize) {
        match wakeups.checked_sub(1) {
            Some(left) => *wakeups = left,
            None => self.count_as_searching(1),
        }
    }

    /// Turns sleepers into searchers. The caller holds the lock.
    fn count_as_searching(&self, count: usize) {
        self.sleepers.store(self.sleepers() - count, Relaxed);
        self.searchers.fetch_add(count, Relaxed);
    }

    #[inline]
    pub(super) fn sleepers(&self) -> usize {
        self.sleepers.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `event` wakes a lone sleeper, with so many `searchers` about.
    fn wakes(searchers: usize, is_watched: bool, event: impl FnOnce(&Sleep)) -> bool {
        let sleep = Sleep::default();
        sleep.sleepers.store(1, Relaxed);
        sleep.searchers.store(searchers, Relaxed);
        sleep.is_watched.store(is_watched, Relaxed);
        event(&sleep);
        sleep.sleepers() == 0
    }

    #[test]
    fn new_work_wakes_a_sleeper_only_if_nobody_is_searching() {
        for announce in [Sleep::announce, Sleep::announce_fork, |it: &Sleep| it.announce_local(1)] {
            assert!(wakes(0, false, announce));
            assert!(!wakes(1, false, announce));
        }
    }

    #[test]
    fn a_watcher_is_left_only_short_queues_and_forks() {
        assert!(!wakes(0, true, |sleep| sleep.announce_local(SHORT_QUEUE)));
        assert!(!wakes(0, true, Sleep::announce_fork));
        assert!(wakes(0, true, |sleep| sleep.announce_local(SHORT_QUEUE + 1)));
        assert!(wakes(0, true, Sleep::announce));
    }

    #[test]
    fn only_the_last_searcher_wakes_a_sleeper_for_the_work_that_it_leaves() {
        assert!(wakes(1, false, |sleep| sleep.end_search(|| true)));
        assert!(!wakes(1, false, |sleep| sleep.end_search(|| false)));
        assert!(!wakes(2, false, |sleep| sleep.end_search(|| true)));
    }
}
