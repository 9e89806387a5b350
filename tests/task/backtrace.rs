//! `async_backtrace` names the tasks that await the caller.

use cotask::{AsyncBacktrace, CpuThreadPool, Task, async_backtrace, blocking_wait, yield_now};

use crate::at_every_depth;
use crate::support::chains::{beneath, nested};
use crate::support::{scaled, small_stack, watchdog};

type Traced = Task<AsyncBacktrace>;

fn leaf() -> Traced {
    Task::new(async {
        yield_now().await;
        async_backtrace()
    })
}

fn middle(child: impl Future<Output = AsyncBacktrace> + Send + 'static) -> Traced {
    Task::new(async { std::convert::identity(child.await) })
}

fn ping(n: usize) -> Traced {
    Task::new(async move { if n == 0 { leaf().await } else { pong(n).await } })
}

fn pong(n: usize) -> Traced {
    Task::new(async move { ping(n - 1).await })
}

fn short(path: &str) -> &str {
    path.split('<').next().unwrap().rsplit("::").next().unwrap()
}

fn names(trace: &AsyncBacktrace) -> Vec<&'static str> {
    trace.functions().map(short).collect()
}

fn lines(trace: &AsyncBacktrace) -> Vec<String> {
    trace.to_string().lines().map(|line| short(line).trim().to_owned()).collect()
}

#[test]
fn outside_any_task_it_is_empty() {
    assert_eq!(async_backtrace().to_string(), "");
}

#[test]
fn it_lists_every_level_innermost_first_after_a_suspension() {
    at_every_depth(|depth| {
        let trace = blocking_wait(beneath(depth, middle(leaf())));
        assert_eq!(names(&trace), [vec!["leaf", "middle"], vec!["beneath"; depth]].concat());
    });
}

#[test]
fn it_lists_the_path_through_a_combinator_and_no_sibling() {
    fn fork() -> Task<(AsyncBacktrace, AsyncBacktrace)> {
        Task::new(async { futures::join!(middle(leaf()), leaf().boxed()) })
    }

    at_every_depth(|depth| {
        let (left, right) = blocking_wait(beneath(depth, fork()));
        let above = vec!["beneath"; depth];
        assert_eq!(names(&left), [&["leaf", "middle", "fork"][..], &above].concat());
        assert_eq!(names(&right), [&["leaf", "fork"][..], &above].concat());
    });
}

#[test]
fn it_crosses_hops() {
    watchdog(|| {
        let (first, second) = (CpuThreadPool::new(1), CpuThreadPool::new(1));
        let inner = middle(leaf().schedule_on(&second));
        let trace = blocking_wait(beneath(1, middle(inner.schedule_on(&first))));
        assert_eq!(names(&trace), ["leaf", "middle", "middle", "beneath"]);
    });
}

#[test]
fn it_ends_at_a_task_that_was_started() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let starter = middle(async move { leaf().schedule_on(&pool).start().await });
        assert_eq!(names(&blocking_wait(starter)), ["leaf"]);
    });
}

#[test]
fn a_deep_chain_beyond_a_hop_keeps_both_of_its_ends() {
    small_stack(|| {
        let pool = CpuThreadPool::new(1);
        for (name, above) in [("beneath", beneath as fn(_, _) -> _), ("nested", nested)] {
            let deep = above(scaled(10_000), middle(leaf().schedule_on(&pool)));
            let names = names(&blocking_wait(middle(deep)));
            assert_eq!(names[..3], ["leaf", "middle", name]);
            assert_eq!(names[names.len() - 2..], [name, "middle"]);
            assert!(names.contains(&"...") && names.len() < 300, "{names:?}");
        }
    });
}

#[test]
fn it_stays_short_over_many_hops() {
    fn hop(n: usize) -> Traced {
        Task::new(async move {
            let here = cotask::current_executor().unwrap();
            if n == 0 { leaf().await } else { hop(n - 1).schedule_on(&here).await }
        })
    }

    let names = small_stack(|| names(&blocking_wait(middle(hop(scaled(2000))))));
    assert_eq!((names[0], names[1], names[names.len() - 1]), ("leaf", "hop", "middle"));
    assert!(names.len() < 300, "{} names", names.len());
}

#[test]
fn self_recursion_is_folded() {
    const DEPTH: usize = scaled(100_000);
    let trace = small_stack(|| blocking_wait(middle(beneath(DEPTH, leaf()))));
    let fold = format!("(the line above, {DEPTH} times)");
    assert_eq!(lines(&trace), ["leaf", "beneath", &fold, "middle"]);
}

#[test]
fn mutual_recursion_is_folded() {
    let trace = small_stack(|| blocking_wait(ping(50)));
    assert_eq!(lines(&trace), ["leaf", "ping", "pong", "(the 2 lines above, 50 times)", "ping"]);
}

#[test]
fn a_few_repeats_are_not_folded() {
    assert_eq!(lines(&blocking_wait(beneath(2, leaf()))), ["leaf", "beneath", "beneath"]);
}

#[test]
fn it_ends_with_a_plain_async_fn_that_was_started_or_waited_for() {
    async fn plain() -> AsyncBacktrace {
        leaf().await
    }

    watchdog(|| {
        assert_eq!(names(&blocking_wait(plain())), ["leaf", "plain"]);
        assert_eq!(names(&blocking_wait(CpuThreadPool::new(1).spawn(plain()))), ["leaf", "plain"]);
    });
}
