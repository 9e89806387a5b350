//! Random schedules, and their replay.

use std::collections::BTreeSet;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cotask::{Backoff, ManualExecutor, Task, TaskExt, now, retry, scope, timeout, yield_now};
use futures::future::join;

use crate::{HOUR, Log, SECOND, then};

/// The planted bug: the balance is checked and debited in different steps.
async fn withdraw_all(balance: Arc<AtomicI32>, delay: usize) {
    for _ in 0..delay {
        yield_now().await;
    }
    if balance.load(Relaxed) >= 100 {
        yield_now().await;
        balance.fetch_sub(100, Relaxed);
    }
}

fn is_overdrawn(executor: ManualExecutor) -> bool {
    let balance = Arc::new(AtomicI32::new(100));
    for delay in [0, 3] {
        executor.spawn(withdraw_all(balance.clone(), delay));
    }
    executor.drain();
    balance.load(Relaxed) < 0
}

#[test]
fn some_seed_finds_a_bug_that_the_usual_order_hides_and_replays_it() {
    assert!(!is_overdrawn(ManualExecutor::new()));
    let fails = |seed: &u64| is_overdrawn(ManualExecutor::seeded(*seed));
    let failing: Vec<_> = (0..200).filter(fails).collect();
    assert!((1..200).contains(&failing.len()));
    assert_eq!((0..200).filter(fails).collect::<Vec<_>>(), failing);
}

#[test]
fn seeds_reach_every_order_and_run_keeps_to_the_runnables_that_were_queued() {
    let order = |seed| {
        let (executor, log) = (ManualExecutor::seeded(seed), Log::new());
        for n in 0..4 {
            executor.spawn(then(log.record(n), then(yield_now(), log.record(-1))));
        }
        assert_eq!(executor.run(), 4);
        log.take()
    };
    let orders: BTreeSet<_> = (0..500).map(order).collect();
    assert_eq!(orders.len(), 24);
    assert!(!orders.iter().flatten().any(|&n| n == -1));
}

/// Retries with jitter in scopes that time out, with clean-up.
fn history(seed: u64) -> Vec<(u32, Duration)> {
    let (executor, log) = (ManualExecutor::seeded(seed), Log::new());
    for group in 0..4 {
        let log = log.clone();
        let workers = scope(move |workers| async move {
            for id in 10 * group..10 * group + 5 {
                let (attempts, ends) = (log.clone(), log.clone());
                let work = retry(Backoff::exponential(100, SECOND, HOUR), move || {
                    attempts.push((id, now()));
                    ready(Err::<(), ()>(()))
                });
                workers.spawn(work.finally(async move { ends.push((id + 100, now())) }));
            }
        });
        executor.spawn(timeout(60 * SECOND, workers));
    }
    let began = executor.now();
    executor.advance(HOUR);
    log.take().into_iter().map(|(id, time)| (id, time - began)).collect()
}

#[test]
fn order_jitter_and_cancellation_replay_exactly() {
    for seed in 0..10 {
        assert_eq!(history(seed), history(seed));
    }
    let times = |seed| history(seed).into_iter().map(|(_, time)| time).collect::<BTreeSet<_>>();
    assert_ne!(times(1), times(2));
}

#[test]
fn real_time_does_not_change_the_order() {
    let order = |busy_for: Duration| {
        let (executor, log) = (ManualExecutor::seeded(1), Log::new());
        let busy = async move {
            let began = Instant::now();
            while began.elapsed() < busy_for {
                Task::new(async {}).await;
            }
        };
        // The yield leaves the task woken while its other half is busy.
        let halves = (then(yield_now(), log.record("yielded")), then(busy, log.record("busy")));
        executor.block_on(join(halves.0, halves.1));
        log.take()
    };
    assert_eq!(order(Duration::from_millis(20)), order(Duration::ZERO));
}
