//! `#[task(?Send)]` and `LocalTask`.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use cotask::{
    CancellationToken, Cancelled, CpuThreadPool, LocalTask, Task, TaskContext, TaskExt, TimedOut,
    blocking_wait, collect_all, collect_any, collect_tuple, task, task_block, timeout, yield_now,
};

use crate::interpreter;
use crate::support::{scaled, small_stack, watchdog};

/// The levels that have ended, in order.
type Log = Rc<RefCell<Vec<usize>>>;

struct Level(Log, usize);

impl Drop for Level {
    fn drop(&mut self) {
        self.0.borrow_mut().push(self.1);
    }
}

/// Awaits `leaf` beneath so many levels, each of which holds an `Rc`.
#[task(?Send)]
async fn beneath<F: Future>(levels: usize, log: &Log, leaf: F) -> F::Output {
    let Some(below) = levels.checked_sub(1) else { return leaf.await };
    let _level = Level(log.clone(), below);
    beneath(below, log, leaf).await
}

/// Runs `test` at several depths, and checks that every level ended, innermost first.
fn at_each_depth(test: fn(usize, &Log)) {
    small_stack(move || {
        for depth in [0, 1, 100, scaled(50_000)] {
            let log = Log::default();
            test(depth, &log);
            assert!(log.take().into_iter().eq(0..depth), "at depth {depth}");
        }
    });
}

async fn local_value() -> Rc<u8> {
    let value = Rc::new(7);
    yield_now().await;
    value
}

#[test]
fn an_interpreter_with_shared_state_goes_a_million_deep() {
    small_stack(|| assert_eq!(blocking_wait(interpreter::count_down(1_000_000)), 1_000_000));
}

#[test]
fn it_runs_under_blocking_wait() {
    at_each_depth(|depth, log| assert_eq!(*blocking_wait(beneath(depth, log, local_value())), 7));
}

#[test]
fn it_runs_in_a_tokio_local_set() {
    at_each_depth(|depth, log| {
        let (tasks, log) = (tokio::task::LocalSet::new(), log.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let leaf = tasks.spawn_local(local_value());
        let root = tasks.spawn_local(async move { beneath(depth, &log, leaf).await });
        assert_eq!(*tasks.block_on(&runtime, root).unwrap().unwrap(), 7);
    });
}

#[test]
fn it_runs_on_a_local_executor() {
    at_each_depth(|depth, log| {
        let executor = async_executor::LocalExecutor::new();
        let root = executor.spawn(beneath(depth, log, local_value()));
        assert_eq!(*futures::executor::block_on(executor.run(root)), 7);
    });
}

#[test]
fn it_stays_on_its_thread_while_a_child_runs_on_a_pool() {
    at_each_depth(|depth, log| {
        let (pool, here) = (CpuThreadPool::new(1), || std::thread::current().id());
        let leaf = async { (pool.run(here).await, here()) };
        let (child, parent) = blocking_wait(beneath(depth, log, leaf));
        assert!(child != here() && parent == here());
    });
}

#[test]
fn await_try_gives_its_panic() {
    at_each_depth(|depth, log| {
        let leaf = async { assert_eq!(*local_value().await, 0, "at the leaf") };
        let caught = task_block!(LocalTask, async { beneath(depth, log, leaf).await_try().await });
        assert!(blocking_wait(caught).unwrap_err().to_string().contains("at the leaf"));
    });
}

#[test]
fn a_timeout_ends_it() {
    at_each_depth(|depth, log| {
        let (token, reached) = (Rc::new(()), Cell::new(false));
        let leaf = async {
            let _token = token.clone();
            reached.set(true);
            pending::<()>().await;
        };
        let mut task = beneath(depth, log, leaf);
        while !reached.get() {
            assert!(blocking_wait(async { futures::poll!(&mut task) }).is_pending());
        }
        assert_eq!(blocking_wait(timeout(Duration::from_millis(1), task)), Err(TimedOut));
        assert_eq!(Rc::strong_count(&token), 1);
    });
}

#[test]
fn a_token_ends_it_after_its_clean_up() {
    at_each_depth(|depth, log| {
        let (token, cleaned) = (CancellationToken::new(), CancellationToken::new());
        let (stop, note) = (token.clone(), cleaned.clone());
        let work = async move {
            stop.cancel();
            pending::<()>().await;
        };
        let clean_up = async move {
            yield_now().await;
            note.cancel();
        };
        let task = beneath(depth, log, work.finally(clean_up));
        assert_eq!(blocking_wait(task.with_cancellation(token)), Err(Cancelled));
        assert!(cleaned.is_cancelled());
    });
}

#[test]
fn it_can_be_collected() {
    at_each_depth(|depth, log| {
        let other = &Log::default();
        let all = collect_all([log, other].map(|log| beneath(depth, log, local_value())));
        let any = collect_any([LocalTask::new(pending()), beneath(depth, other, local_value())]);
        let (all, any) = blocking_wait(collect_tuple((all, any)));
        assert_eq!((all, any), (vec![Rc::new(7), Rc::new(7)], (1, Rc::new(7))));
    });
}

#[test]
fn it_inherits_the_context() {
    at_each_depth(|depth, log| {
        let leaf = async { (local_value().await, TaskContext::read(|value: &char| *value)) };
        assert_eq!(blocking_wait(beneath(depth, log, leaf).with_value('x')).1, Some('x'));
    });
}

#[test]
fn local_and_other_tasks_await_each_other() {
    #[task]
    async fn sendable(n: u32) -> u32 {
        if n == 0 { 0 } else { 1 + sendable(n - 1).await }
    }
    #[task(?Send)]
    async fn local(n: Rc<u32>) -> u32 {
        sendable(*n).await + LocalTask::from(sendable(1)).await + *n
    }

    small_stack(|| assert_eq!(blocking_wait(local(Rc::new(10_000))), 20_001));
}

#[test]
fn its_lifetime_is_that_of_what_it_holds() {
    #[task(?Send)]
    async fn owning(value: Rc<u8>) -> u8 {
        *value
    }
    #[task(?Send, Sync)]
    async fn generic<T: AsRef<str>>(first: T, second: impl AsRef<str>) -> usize {
        first.as_ref().len() + second.as_ref().len()
    }
    fn block(value: &Cell<u8>) -> LocalTask<'_, u8> {
        task_block!(async move { owning(Rc::new(value.get())).await })
    }

    let pointer: fn(Rc<u8>) -> LocalTask<'static, u8> = owning;
    assert_eq!(blocking_wait(pointer(Rc::new(1))), 1);
    let text = String::from("ab");
    assert_eq!(blocking_wait(generic(&text, Rc::<str>::from("c"))), 3);
    assert_eq!(blocking_wait(block(&Cell::new(2))), 2);
}

#[test]
fn a_trait_with_local_methods_stays_dyn_compatible() {
    trait Node {
        #[task(?Send)]
        async fn depth(&self, visits: &Cell<u8>) -> u8 {
            visits.set(visits.get() + 1);
            0
        }
    }
    struct Leaf;
    impl Node for Leaf {}
    impl Node for Rc<dyn Node> {
        #[task(?Send)]
        async fn depth(&self, visits: &Cell<u8>) -> u8 {
            1 + (**self).depth(visits).await
        }
    }

    let (leaf, visits): (Rc<dyn Node>, _) = (Rc::new(Leaf), Cell::new(0));
    let root: Rc<dyn Node> = Rc::new(leaf);
    assert_eq!((blocking_wait(root.depth(&visits)), visits.get()), (2, 1));
}

#[test]
fn the_result_of_a_send_task_need_not_be_send() {
    #[task]
    async fn parse(text: String, again: bool) -> Result<u8, Box<dyn Error>> {
        if again { parse(text, false).await } else { Ok(text.parse()?) }
    }
    #[task]
    async fn make<T: Default>(depth: &u32) -> T {
        if *depth == 0 { T::default() } else { make(&(depth - 1)).await }
    }

    watchdog(|| {
        let task: Task<_> = parse("7".into(), true);
        // The task crosses threads, and its result does not.
        let parsed = std::thread::spawn(|| blocking_wait(task).ok()).join().unwrap();
        assert_eq!(parsed, Some(7));
        assert_eq!(blocking_wait(make::<Rc<u8>>(&10_000)), Rc::new(0));
    });
}
