//! Combinators between the levels of a very deep recursion, on a small stack.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use cotask::{
    CancellationToken, Cancelled, Task, TaskContext, TaskExt, blocking_wait, collect_all,
    current_executor, scope, timeout,
};
use futures::FutureExt;
use futures::future::select;

use crate::kit::Log;
use crate::support::{scaled_nesting, small_stack};

/// A debug build takes up to 7 KB a level. Even 8 bytes a level would overflow the stack.
const LEVELS: usize = scaled_nesting(if cfg!(debug_assertions) { 20_000 } else { 100_000 });

/// Puts something between a level and its child.
type Link = fn(Task<usize>) -> Task<usize>;

/// Counts the levels that have been dropped, and those that went before their child.
#[derive(Default)]
struct Drops {
    count: AtomicUsize,
    out_of_order: AtomicUsize,
}

struct Level(usize, Arc<Drops>);

impl Drop for Level {
    fn drop(&mut self) {
        let is_in_order = self.1.count.fetch_add(1, SeqCst) == self.0;
        self.1.out_of_order.fetch_add(usize::from(!is_in_order), SeqCst);
    }
}

fn descend(height: usize, link: Link, leaf: Task<()>, drops: Arc<Drops>) -> Task<usize> {
    Task::new(async move {
        let _local = Level(height, drops.clone());
        match height {
            0 => leaf.map(|()| 1).await,
            _ => link(descend(height - 1, link, leaf, drops)).await + 1,
        }
    })
}

/// Gives `end` a recursion whose leaf waits for "go", and then counts its locals.
fn run(link: Link, end: fn(Task<usize>, Log)) -> Arc<Drops> {
    small_stack(move || {
        let (log, drops) = (Log::default(), Arc::<Drops>::default());
        let leaf = Task::new(log.note("at the leaf").then({
            let go = log.until("go");
            |()| go
        }));
        end(descend(LEVELS - 1, link, leaf, drops.clone()), log);
        assert_eq!(drops.count.load(SeqCst), LEVELS);
        drops
    })
}

fn completes(link: Link) {
    let drops = run(link, |task, log| {
        let release = log.until("at the leaf").map(|()| log.push("go"));
        assert_eq!(blocking_wait(futures::future::join(task, release)).0, LEVELS);
    });
    assert_eq!(drops.out_of_order.load(SeqCst), 0);
}

fn is_cancelled(link: Link) {
    let drops = run(link, |task, log| {
        assert_eq!(blocking_wait(task.cancel_on(log.until("at the leaf"))), Err(Cancelled));
    });
    assert_eq!(drops.out_of_order.load(SeqCst), 0);
}

fn is_dropped(link: Link) {
    run(link, |task, log| blocking_wait(select(task.boxed(), log.until("at the leaf")).map(drop)));
}

macro_rules! links {
    ($($name:ident: $link:expr;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn completes_innermost_first() {
                completes($link);
            }

            #[test]
            fn is_cancelled_innermost_first() {
                is_cancelled($link);
            }

            #[test]
            fn can_be_dropped() {
                is_dropped($link);
            }
        }
    )+};
}

links! {
    through_hops: |child| Task::new(child.schedule_on(&current_executor().unwrap()));
    through_scope_bodies: |child| Task::new(scope(|_| child));
    through_scope_children: |child| Task::new(scope(|s| s.spawn(child)));
    through_collects: |child| Task::new(collect_all([child]).map(|values| values[0]));
    through_timeouts: |child| Task::new(timeout(Duration::from_secs(3600), child).map(Result::unwrap));
    through_tokens: |child| Task::new(child.with_cancellation(CancellationToken::new()).map(Result::unwrap));
    through_finally: |child| Task::new(child.finally(async {}));
    through_contexts: |child| Task::new(child.with_value(0_u8));
}

const STARTED: Link = |child| Task::from(child.schedule_on(&current_executor().unwrap()).start());

#[test]
fn a_chain_of_started_tasks_completes() {
    completes(STARTED);
}

#[test]
fn a_chain_of_started_tasks_is_cancelled_when_the_blocking_wait_panics() {
    run(STARTED, |task, log| {
        let failing = select(task.boxed(), log.fail_after("at the leaf", "root").boxed());
        let wait = std::panic::AssertUnwindSafe(|| drop(blocking_wait(failing)));
        assert!(std::panic::catch_unwind(wait).is_err());
    });
}

#[test]
fn unstarted_tasks_that_each_hold_the_one_before_can_be_dropped() {
    small_stack(|| {
        let executor = cotask::CpuThreadPool::new(1);
        let wrappers: [&dyn Fn(Task<()>) -> Task<()>; 6] = [
            &|task| Task::new(task.schedule_on(&executor)),
            &|task| Task::new(scope(|_| task)),
            &|task| Task::new(collect_all([task]).map(drop)),
            &|task| Task::new(timeout(Duration::ZERO, task).map(drop)),
            &|task| Task::new(task.shield()),
            &|task| Task::new(task.with_value(0_u8)),
        ];
        let log = Log::default();
        let capture = log.on_drop("innermost");
        let innermost = Task::new(pending().map(|()| drop(capture)));
        let wrappers = wrappers.iter().cycle().take(10 * LEVELS);
        drop(wrappers.fold(innermost, |task, wrap| wrap(task)));
        assert_eq!(log.entries(), ["innermost"]);
    });
}

#[test]
fn contexts_that_each_hold_the_one_before_can_be_dropped() {
    small_stack(|| {
        let log = Log::default();
        let innermost = TaskContext::new().with(log.on_drop("innermost"));
        drop((0..LEVELS).fold(innermost, |inner, _| TaskContext::new().with(inner)));
        assert_eq!(log.entries(), ["innermost"]);
    });
}

#[test]
fn unstarted_shields_with_no_task_between_them_can_be_dropped() {
    small_stack(|| {
        let log = Log::default();
        let capture = log.on_drop("innermost");
        let innermost = pending().map(|()| drop(capture)).shield();
        drop((0..LEVELS).fold(innermost, |inner, _| inner.shield()));
        assert_eq!(log.entries(), ["innermost"]);
    });
}
