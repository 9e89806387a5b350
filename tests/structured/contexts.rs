//! Contexts and interceptors.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};

use cotask::{
    AsyncScope, CpuThreadPool, Interceptor, Task, TaskContext, TaskExt, blocking_wait, collect_all,
    collect_tuple, scope, task, task_block, yield_now,
};

use crate::kit::{Log, everywhere, panic_of, throw, watched_message, yields};
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath};
use crate::support::watchdog;

#[derive(Debug, PartialEq)]
struct RequestId(u32);

fn request_id() -> Option<u32> {
    TaskContext::current().get::<RequestId>().map(|id| id.0)
}

/// Asks before and after a suspension, far down.
fn ask<T: PartialEq + std::fmt::Debug + Send + 'static>(question: fn() -> T) -> Task<T> {
    let leaf = Task::new(async move {
        let before = question();
        yield_now().await;
        assert_eq!(question(), before);
        before
    });
    beneath(TRAMPOLINED_DEPTH, leaf)
}

/// Asks through every kind of child.
async fn ask_children<T>(question: fn() -> T, pool: &CpuThreadPool) -> [T; 8]
where
    T: PartialEq + std::fmt::Debug + Send + 'static,
{
    let ask = || ask(question);
    let (sender, from_clean_up) = mpsc::channel();
    let in_clean_up = ask();
    let clean_up = async move { sender.send(in_clean_up.await).unwrap() };
    assert!(pending::<()>().finally(clean_up).cancel_on(yield_now()).await.is_err());
    [
        from_clean_up.try_recv().unwrap(),
        ask().await,
        ask().schedule_on(pool).await,
        pool.spawn(ask()).await,
        scope(|s| s.spawn(ask())).await,
        AsyncScope::new().on(pool).spawn(ask()).await,
        collect_all([ask()]).await.remove(0),
        ask().shield().cancel_on(yield_now()).await.unwrap(),
    ]
}

#[test]
fn a_context_is_an_immutable_map_keyed_by_type() {
    let base = TaskContext::new().with(RequestId(1)).with("name");
    let merged = base.plus(&TaskContext::new().with(RequestId(2)).with(3_u8));
    assert_eq!(base.get::<RequestId>().as_deref(), Some(&RequestId(1)));
    assert_eq!(merged.get::<RequestId>().as_deref(), Some(&RequestId(2)));
    assert_eq!((merged.get::<&str>().as_deref(), base.get::<u8>()), (Some(&"name"), None));
    assert_eq!(merged.minus::<RequestId>().get::<RequestId>(), None);
    assert!(base.minus::<RequestId>().minus::<&str>().minus::<u8>().is_empty());

    let is_byte = merged.fold(Vec::new(), |seen, value| [seen, vec![value.is::<u8>()]].concat());
    assert_eq!(is_byte, [false, false, true]);
}

#[test]
fn every_kind_of_child_inherits_the_context() {
    everywhere(|_| async {
        let pool = CpuThreadPool::new(1);
        assert_eq!(ask_children(request_id, &pool).with_value(RequestId(7)).await, [Some(7); 8]);
        assert_eq!(request_id(), None, "the parent does not see it");
        assert_eq!(pool.spawn(ask(request_id)).await, None, "nor does the worker's next task");
    });
}

#[test]
fn a_value_reaches_neither_parent_nor_siblings() {
    everywhere(|_| async {
        let family = async {
            let (one, two) = (ask(request_id), ask(request_id));
            let children =
                (one.with_value(RequestId(1)), ask(request_id), two.with_value(RequestId(2)));
            assert_eq!(collect_tuple(children).await, (Some(1), Some(0), Some(2)));
            let failing = Task::<()>::new(async { throw("child") }).with_value(RequestId(3));
            assert_eq!(panic_of(failing).await, "child");
            request_id()
        };
        assert_eq!(family.with_value(RequestId(0)).await, Some(0));
    });
}

#[test]
fn the_context_is_captured_at_the_await_or_start_and_not_at_creation() {
    everywhere(|_| async {
        let pool = CpuThreadPool::new(1);
        let make = async { [(); 2].map(|()| ask(request_id).schedule_on(&pool)) };
        let [awaited, started] = make.with_value(RequestId(1)).await;
        assert_eq!(awaited.with_value(RequestId(2)).await, Some(2));
        let [started] = async { [started.start()] }.with_value(RequestId(3)).await;
        assert_eq!(started.with_value(RequestId(4)).await, Some(3));
    });
}

#[test]
fn a_launched_child_has_the_scopes_context_under_its_launchers() {
    everywhere(|_| async {
        let both = || (request_id(), TaskContext::read(|name: &&str| *name));
        let open = scope(|s| async move { s.spawn(ask(both)).await }.with_value(RequestId(2)));
        let context = TaskContext::new().with(RequestId(1)).with("scope");
        assert_eq!(open.with_context(context).await, (Some(2), Some("scope")));
    });
}

#[test]
fn each_level_of_a_deep_chain_keeps_its_own_value() {
    fn descend(level: u32) -> Task<u32> {
        let body = async move {
            let below = if level == 0 { 0 } else { descend(level - 1).await };
            yield_now().await;
            below + u32::from(request_id() == Some(level))
        };
        Task::new(body.with_value(RequestId(level)))
    }

    everywhere(|_| async { assert_eq!(descend(199).await, 200) });
}

#[test]
fn a_child_keeps_the_context_that_it_was_given_when_its_root_moves_to_another() {
    for depth in [0, TRAMPOLINED_DEPTH] {
        let context = TaskContext::new().with(RequestId(1));
        let child = Task::new(async {
            yield_now().await;
            request_id()
        });
        let parent = Task::new(child.with_context(context.clone()));
        let mut root = pin!(beneath(depth, parent));
        let cx = &mut Context::from_waker(Waker::noop());
        assert!(pin!(root.as_mut().with_context(context)).poll(cx).is_pending());
        assert_eq!(blocking_wait(root), Some(1), "at depth {depth}");
    }
}

#[test]
fn each_value_that_panics_in_its_drop_is_reported() {
    struct Bomb<const KEY: u8>(String);

    impl<const KEY: u8> Drop for Bomb<KEY> {
        fn drop(&mut self) {
            throw(&self.0)
        }
    }

    let (message, reported) = watched_message();
    let task = async { 7 }.with_value(Bomb::<1>(message.clone()));
    let context = TaskContext::new().with(Bomb::<2>(message.clone())).with(Bomb::<3>(message));
    assert_eq!(blocking_wait(task.with_context(context)), 7);
    assert_eq!(reported.so_far().len(), 3);
}

#[test]
fn destructors_run_by_a_cancellation_see_the_context_that_their_task_ran_in() {
    struct Reporter(mpsc::Sender<Option<u32>>);

    impl Drop for Reporter {
        fn drop(&mut self) {
            self.0.send(request_id()).unwrap();
        }
    }

    everywhere(|_| async {
        for depth in [0, TRAMPOLINED_DEPTH] {
            let (sender, seen) = mpsc::channel();
            let (arrive, arrived) = futures::channel::oneshot::channel();
            let task = Task::new(async {
                let _local = Reporter(sender);
                arrive.send(()).unwrap();
                pending::<()>().await;
            });
            let task = beneath(depth, Task::new(beneath(depth, task).with_value(RequestId(1))));
            assert!(task.cancel_on(arrived).with_value(RequestId(0)).await.is_err());
            assert_eq!(seen.try_recv(), Ok(Some(1)));
        }
    });
}

thread_local! {
    static TIMES_ENTERED: Cell<u32> = const { Cell::new(0) };
}

struct Counting;

impl Interceptor for Counting {
    fn enter(&self) {
        TIMES_ENTERED.set(TIMES_ENTERED.get() + 1);
    }

    fn exit(&self) {
        TIMES_ENTERED.set(TIMES_ENTERED.get() - 1);
    }
}

#[test]
fn an_interceptor_is_entered_once_around_every_kind_of_child() {
    everywhere(|_| async {
        let (pool, times) = (CpuThreadPool::new(1), || TIMES_ENTERED.get());
        let context = TaskContext::new().with_interceptor(Counting);
        let intercepted = ask_children(times, &pool).with_value(0_u8).with_context(context);
        let (inside, sibling) = collect_tuple((intercepted, ask(times))).await;
        assert_eq!((inside, sibling), ([1; 8], 0));
        assert_eq!((times(), pool.spawn(ask(times)).await), (0, 0));
    });
}

struct Logging<const ID: u8>(Log, [&'static str; 2]);

impl<const ID: u8> Interceptor for Logging<ID> {
    fn enter(&self) {
        self.0.push(self.1[0]);
    }

    fn exit(&self) {
        self.0.push(self.1[1]);
    }
}

#[test]
fn interceptors_nest_around_each_resumption_even_one_that_panics() {
    watchdog(|| {
        let log = Log::default();
        let context = TaskContext::new()
            .with_interceptor(Logging::<0>(log.clone(), ["(", ")"]))
            .with_interceptor(Logging::<1>(log.clone(), ["[", "]"]));
        let task = async {
            log.push("a");
            yields(1).await;
            log.push("b");
            throw("task")
        };
        assert_eq!(blocking_wait(panic_of(task.with_context(context))), "task");
        assert_eq!(log.entries().concat(), "([a])([b])");
    });
}

#[test]
fn an_interceptor_is_not_entered_again_for_each_child_of_a_parent_that_clones_its_waker() {
    let log_for = |children| {
        let log = Log::default();
        let context = TaskContext::new().with_interceptor(Logging::<0>(log.clone(), ["(", ")"]));
        let parent = Task::new(async move {
            for _ in 0..children {
                poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
                Task::ready(()).await;
            }
        });
        blocking_wait(beneath(TRAMPOLINED_DEPTH, Task::new(parent.with_context(context))));
        log.entries()
    };
    assert_eq!(log_for(10), log_for(1));
}

#[test]
fn a_parent_has_its_own_context_back_after_a_child_with_two_wrappers() {
    #[task]
    async fn read() -> (Option<u8>, Option<u16>) {
        yield_now().await;
        (TaskContext::read(|value: &u8| *value), TaskContext::read(|value: &u16| *value))
    }

    #[task]
    async fn parent() {
        let wrapped = read().with_value(1_u8).with_value(2_u16).await;
        let bare = read().await;
        assert_eq!([wrapped, bare], [(Some(1), Some(2)), (None, None)]);
    }

    blocking_wait(task_block!(async { parent().await }));
}
