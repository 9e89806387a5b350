//! Recursive fan-out goes depth first, in every form.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use cotask::{CpuThreadPool, Priority, Task, blocking_wait, collect_all, scope, yield_now};

use crate::fixtures::here;
use crate::support::tally::Journal;
use crate::support::watchdog;

/// Counts the nodes of a tree that have been made and have not ended.
#[derive(Default)]
struct Census {
    alive: AtomicUsize,
    peak: AtomicUsize,
    leaves: AtomicUsize,
}

/// A node of a binary tree, which is counted for as long as it lives.
struct Node {
    height: u32,
    census: Arc<Census>,
}

impl Node {
    fn new(height: u32, census: &Arc<Census>) -> Self {
        census.peak.fetch_max(census.alive.fetch_add(1, Relaxed) + 1, Relaxed);
        census.leaves.fetch_add(usize::from(height == 0), Relaxed);
        Self { height, census: census.clone() }
    }

    fn children(&self, form: Form) -> Vec<Task<()>> {
        let child = |_| form(Self::new(self.height - 1, &self.census));
        (0..if self.height == 0 { 0 } else { 2 }).map(child).collect()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.census.alive.fetch_sub(1, Relaxed);
    }
}

type Form = fn(Node) -> Task<()>;

fn by_scope(node: Node) -> Task<()> {
    Task::new(scope(|s| async move {
        for child in Vec::from_iter(node.children(by_scope).into_iter().map(|task| s.spawn(task))) {
            child.await;
        }
    }))
}

fn by_scheduled_collect(node: Node) -> Task<()> {
    Task::new(async move {
        let children = node.children(by_scheduled_collect).into_iter();
        collect_all(children.map(|child| child.schedule_on(&here()))).await;
    })
}

fn by_start_awaiting_the_newest_first(node: Node) -> Task<()> {
    Task::new(async move {
        let children = node.children(by_start_awaiting_the_newest_first).into_iter();
        for child in Vec::from_iter(children.map(|task| here().spawn(task))).into_iter().rev() {
            child.await;
        }
    })
}

fn by_detached_spawns(node: Node) -> Task<()> {
    Task::new(async move {
        node.children(by_detached_spawns).into_iter().for_each(|child| _ = here().spawn(child));
    })
}

/// The most nodes that are alive at once, in a tree of `2^height` leaves.
fn peak(form: Form, height: u32, workers: usize, priority: Priority) -> usize {
    watchdog(move || {
        let (pool, census) = (CpuThreadPool::new(workers), Arc::default());
        pool.with_priority(priority).spawn(form(Node::new(height, &census)));
        pool.join();
        assert_eq!(census.leaves.load(Relaxed), 1 << height);
        census.peak.load(Relaxed)
    })
}

fn check_goes_depth_first(form: Form) {
    const HEIGHT: u32 = 15;
    for (workers, priority) in
        [(1, Priority::Normal), (2, Priority::Normal), (2, Priority::Low), (2, Priority::High)]
    {
        // Breadth first, it would be over 32,000. A path is about 30, and there are a few at a
        // time.
        let peak = peak(form, HEIGHT, workers, priority);
        eprintln!("{peak} nodes at once on {workers} workers, at {priority:?}");
        assert!(peak < 3000);
    }
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "it needs a large tree")]
fn a_tree_of_scopes_goes_depth_first() {
    check_goes_depth_first(by_scope);
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "it needs a large tree")]
fn a_tree_of_scheduled_collects_goes_depth_first() {
    check_goes_depth_first(by_scheduled_collect);
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "it needs a large tree")]
fn a_tree_of_started_tasks_goes_depth_first() {
    check_goes_depth_first(by_start_awaiting_the_newest_first);
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "it needs a large tree")]
fn a_tree_of_detached_tasks_goes_depth_first() {
    check_goes_depth_first(by_detached_spawns);
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "it needs a large tree")]
fn a_tree_whose_leaves_each_outlast_a_time_slice_goes_depth_first() {
    fn slowly(node: Node) -> Task<()> {
        Task::new(async move {
            if node.height == 0 {
                thread::sleep(Duration::from_millis(1));
            }
            let children = node.children(slowly).into_iter();
            collect_all(children.map(|child| child.schedule_on(&here()))).await;
        })
    }
    let peak = peak(slowly, 11, 2, Priority::Normal);
    eprintln!("{peak} nodes at once");
    assert!(peak < 1000);
}

#[test]
fn children_start_in_order_before_any_that_yields_or_their_parent_goes_on() {
    watchdog(|| {
        let (pool, order) = (CpuThreadPool::new(1), Journal::new());
        let noted = order.clone();
        blocking_wait(pool.spawn(async move {
            for child in 0..3 {
                let noted = noted.clone();
                here().spawn(async move {
                    noted.note(child);
                    yield_now().await;
                    noted.note(4 + child);
                });
            }
            yield_now().await;
            noted.note(3);
        }));
        pool.join();
        assert_eq!(order.entries(), Vec::from_iter(0..7));
    });
}
