//! The steal, and the wait for a thief.
//!
//! A model of a whole pool is too large for more than one preemption. So most of these have just an
//! owner and a thief, which share a registry of forks and nothing else.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cotask::{
    CancellationToken, CpuThreadPool, TaskExt, fork_all, fork_join, is_cancelled, model,
    model_with_preemptions, try_fork_join,
};
use cotask_task::__internal::ForkRegistry;
use loom::sync::Notify;

use crate::probes::Tally;
use crate::threads::{ended, queued, race, run_queued};

/// Runs `task` against a thread that tries `attempts` steals. Some run must have a steal.
fn against_a_thief<F>(attempts: usize, task: fn() -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let has_stolen = Arc::new(AtomicBool::new(false));
    let note = has_stolen.clone();
    model(move || {
        let (registry, note) = (ForkRegistry::new(|| {}), note.clone());
        let (handle, runnable) = queued(task());
        registry.enrol(|_| {
            let registry = registry.clone();
            let steal = move || {
                registry.enrol(|thief| {
                    for loan in (0..attempts).filter_map(|_| thief.steal()) {
                        note.store(true, Relaxed);
                        thief.run(loan);
                    }
                });
            };
            race(steal, || (runnable.run(), run_queued()));
        });
        ended(handle);
    });
    assert!(has_stolen.load(Relaxed));
}

/// Tallies that the owner writes before a fork, a child during it, and the owner reads after it.
fn tallies<const N: usize>() -> [Tally; N] {
    [(); N].map(|()| Tally::one())
}

async fn add(tally: &Tally) {
    tally.add();
}

#[test]
fn each_child_runs_once_between_what_comes_before_and_after_the_fork() {
    against_a_thief(1, || async {
        let [left, right] = &tallies();
        fork_join(add(left), add(right)).await;
        assert_eq!([left.get(), right.get()], [2, 2]);
    });
}

#[test]
fn a_second_fork_is_published_although_the_first_has_been_announced() {
    against_a_thief(1, || async {
        let [left, right] = &tallies();
        for expected in [2, 3] {
            fork_join(add(left), add(right)).await;
            assert_eq!([left.get(), right.get()], [expected; 2]);
        }
    });
}

#[test]
fn a_thief_that_has_found_nothing_hears_of_the_next_fork() {
    model_with_preemptions(1, || {
        let (announced, stolen) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
        let (announce, own) = (announced.clone(), stolen.clone());
        let registry = ForkRegistry::new(move || announce.notify());
        let is_over = Arc::new(AtomicBool::new(false));
        let set_over = is_over.clone();
        let (handle, runnable) = queued(async move {
            fork_join(async {}, async {}).await;
            // Loom reports a deadlock if the thief stays asleep.
            let right = async { (set_over.store(true, Relaxed), own.notify()) };
            fork_join(async { stolen.wait() }, right).await;
        });
        registry.enrol(|_| {
            let (registry, wake_thief, is_done) = (registry.clone(), announced.clone(), is_over);
            let steal = move || {
                registry.enrol(|thief| {
                    while !is_done.load(Relaxed) {
                        thief.steal().map_or_else(|| announced.wait(), |loan| _ = thief.run(loan));
                    }
                });
            };
            race(steal, || (runnable.run(), wake_thief.notify()));
        });
        ended(handle);
    });
}

#[test]
fn a_range_is_split_between_the_owner_and_a_thief() {
    against_a_thief(2, || async {
        let tallies = tallies::<4>();
        fork_all(tallies.iter().map(add)).await;
        assert_eq!(tallies.map(|tally| tally.get()), [2; 4]);
    });
}

#[test]
fn nested_forks_are_stolen_from_and_stolen_back() {
    against_a_thief(2, || async {
        let tallies = tallies::<4>();
        let [a, b, c, d] = tallies.each_ref().map(add);
        fork_join(fork_join(a, b), fork_join(c, d)).await;
        assert_eq!(tallies.map(|tally| tally.get()), [2; 4]);
    });
}

#[test]
fn a_child_that_suspends_on_a_thief_is_woken() {
    against_a_thief(1, || async {
        let [left, right] = &tallies();
        let suspends = async {
            right.add();
            cotask::yield_now().await;
            right.add();
        };
        fork_join(add(left), suspends).await;
        assert_eq!([left.get(), right.get()], [2, 3]);
    });
}

#[test]
fn two_children_that_need_the_node_of_their_job_at_once_share_one() {
    against_a_thief(1, || async {
        let token = CancellationToken::new();
        let ask = || async { is_cancelled() };
        let asked = async {
            let before = fork_join(ask(), ask()).await;
            token.cancel();
            (before, is_cancelled())
        };
        assert_eq!(asked.with_cancellation(token.clone()).await, Ok(((false, false), true)));
    });
}

#[test]
fn a_failure_of_the_owner_waits_for_the_thief() {
    against_a_thief(1, || async {
        let dropped = Tally::default();
        let sibling = || dropped.on_drop_of(async {});
        let panics = async { resume_unwind(Box::new("planted")) };
        assert!(fork_join(panics, sibling()).await_try().await.is_err());
        assert_eq!(dropped.get(), 1);
        let sibling = sibling();
        let sibling = async {
            sibling.await;
            Ok(())
        };
        assert_eq!(try_fork_join(async { Err::<(), _>(7) }, sibling).await, Err(7));
        assert_eq!(dropped.get(), 2);
    });
}

#[test]
fn an_idle_worker_takes_the_sibling_of_a_leaf_that_blocks() {
    model_with_preemptions(1, || {
        let pool = CpuThreadPool::new(2);
        let handle = pool.spawn(async {
            let (stolen, [right]) = (Notify::new(), &tallies());
            // Loom reports a deadlock if the other worker stays asleep.
            fork_join(async { stolen.wait() }, async { (right.add(), stolen.notify()) }).await;
            right.get()
        });
        pool.join();
        assert_eq!(ended(handle), 2);
    });
}
