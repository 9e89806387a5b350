//! `task_block!` gives the task that its place calls for.

use cotask::{
    CpuThreadPool, ScopedTask, Task, TaskExt, async_backtrace, blocking_wait, task_block, yield_now,
};

use crate::support::{small_stack, watchdog};

#[test]
fn it_is_the_task_that_a_function_returns() {
    fn sum(n: u64) -> Task<u64> {
        if n == 0 {
            return task_block!(async { 0 });
        }
        task_block!(async move { n + sum(n - 1).await })
    }
    fn total(numbers: &[u64]) -> ScopedTask<'_, u64> {
        match numbers {
            [] => task_block!(async { 0 }),
            [first, rest @ ..] => task_block!(async move {
                yield_now().await;
                first + total(rest).await
            }),
        }
    }

    small_stack(|| {
        assert_eq!(blocking_wait(sum(1_000_000)), 500_000_500_000);
        assert_eq!(blocking_wait(total(&vec![1; 200_000])), 200_000);
    });
}

#[test]
fn it_is_the_task_that_an_argument_a_variable_or_a_callback_asks_for() {
    fn call(callback: impl Fn(u8) -> Task<u8>) -> Task<u8> {
        callback(3)
    }

    let annotated: Task<_> = task_block!(async { 1 });
    let named = task_block!(Task, async { 2 });
    let mut tasks = vec![annotated, named, call(|n| task_block!(async move { n }))];
    tasks.push(task_block!(async { 4 }));
    assert_eq!(tasks.into_iter().map(blocking_wait).collect::<Vec<_>>(), [1, 2, 3, 4]);
}

#[test]
fn where_nothing_is_expected_it_may_borrow() {
    let text = String::from("abc");
    let length = blocking_wait(task_block!(async {
        let inner = task_block!(async { text.as_str() }).await.len();
        inner + task_block!(async { text.len() }).await_try().await.unwrap()
    }));
    assert_eq!(length, 6);
}

#[test]
fn where_nothing_is_expected_it_may_be_scheduled() {
    watchdog(|| {
        let (pool, text) = (CpuThreadPool::new(1), String::from("abc"));
        let task = task_block!(async move { (text.len(), cotask::current_executor()) });
        assert_eq!(blocking_wait(task.schedule_on(&pool)), (3, Some(pool.executor())));
    });
}

#[test]
fn a_declarative_macro_may_supply_the_block_or_a_part_of_it() {
    macro_rules! whole {
        ($block:expr) => {
            task_block!($block)
        };
    }
    macro_rules! doubled {
        ($sum:expr) => {
            task_block!(async { $sum * 2 })
        };
    }

    assert_eq!(blocking_wait(whole!(async { doubled!(1 + Task::ready(1).await).await })), 4);
}

#[test]
fn scheduling_a_block_adds_no_frame() {
    let pool = CpuThreadPool::new(1);
    let block: ScopedTask<'static, _> =
        task_block!(async { async_backtrace().functions().count() });
    let task: Task<_> = task_block!(async { async_backtrace().functions().count() });
    assert_eq!(blocking_wait(block.schedule_on(&pool)), blocking_wait(task.schedule_on(&pool)));
}
