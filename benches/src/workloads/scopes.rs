//! Children that their parent waits for, against tokio's `JoinSet` and `TaskTracker`.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cotask::scope;
use tokio::task::JoinSet;
use tokio_util::task::TaskTracker;

use super::scheduling::SPAWNS;
use crate::Group::Operations;
use crate::runtimes::{Cotask, Pool, Tokio, WORKERS, leak};
use crate::tasks::{loop_on, ready, sum_below};
use crate::{Probe, Row};

const SCOPES: u64 = 20_000;

pub fn rows() -> Vec<Row> {
    vec![
        Operations
            .row("scope", "open a scope, spawn two children and await them")
            .cotask(|| {
                loop_on(Cotask::start(WORKERS), SCOPES, |i| {
                    scope(move |s| async move {
                        let (a, b) = (s.spawn(ready(i)), s.spawn(ready(0)));
                        a.await + b.await
                    })
                })
            })
            .peer("JoinSet", || {
                loop_on(Tokio::start(WORKERS), SCOPES, |i| async move {
                    let children = JoinSet::from_iter([ready(i), ready(0)]);
                    children.join_all().await.into_iter().sum()
                })
            }),
        Operations
            .row("launch", "launch a child among 100,000 in one scope")
            .cotask(|| {
                launches::<Cotask, _>(|slots| {
                    scope(move |s| async move {
                        for child in children(slots) {
                            s.launch(child);
                        }
                    })
                })
            })
            .peer("JoinSet", || {
                launches::<Tokio, _>(|slots| async move {
                    JoinSet::from_iter(children(slots)).join_all().await;
                })
            })
            .peer("TaskTracker", || {
                launches::<Tokio, _>(|slots| async move {
                    let tracker = TaskTracker::new();
                    for child in children(slots) {
                        tracker.spawn(child);
                    }
                    tracker.close();
                    tracker.wait().await;
                })
            }),
    ]
}

/// A launched child has no result, so each leaves its number in a slot.
type Slots = &'static [AtomicU64];

fn children(slots: Slots) -> impl Iterator<Item = impl Future<Output = ()>> {
    let numbered = slots.iter().zip(0..);
    numbered.map(|(slot, i)| async move { slot.store(i, Relaxed) })
}

fn launches<P: Pool, F>(run_children: impl Fn(Slots) -> F + Copy + Send + 'static) -> Probe
where
    F: Future<Output = ()> + Send,
{
    let pool = P::start(WORKERS);
    let slots: Slots = leak(Vec::from_iter((0..SPAWNS).map(|_| AtomicU64::new(0))));
    Probe::timed(SPAWNS, sum_below(SPAWNS), move || {
        pool.run(async move {
            run_children(slots).await;
            let sum = slots.iter().map(|slot| slot.load(Relaxed)).sum();
            slots.iter().for_each(|slot| slot.store(0, Relaxed));
            sum
        })
    })
}
