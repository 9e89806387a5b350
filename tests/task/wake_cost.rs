//! A wake does not pass through direct awaits.
//!
//! No code can count the polls of those levels, since it would stand between them. So the tests
//! look at the stack, and run sizes that would outlast the watchdog in quadratic time.

use std::collections::HashSet;

use cotask::{LocalTask, ScopedTask, Task, TaskContext, TaskExt, task, task_block, yield_now};

use crate::stack::stack_position;
use crate::support::stepper::Stepper;
use crate::support::{scaled, small_stack};

const DEEP: usize = scaled(if cfg!(cotask_sanitize) { 30_000 } else { 150_000 });

/// Makes a test of a recursion that yields on the way down and on the way up, at every level.
macro_rules! yields_at_every_level {
    ($($name:ident: $task:ty, |$child:ident| $awaited:expr;)+) => {$(
        #[test]
        fn $name() {
            fn level(n: usize) -> $task {
                task_block!(async move {
                    yield_now().await;
                    if n == 0 {
                        return 0;
                    }
                    let $child = level(n - 1);
                    let below: usize = $awaited;
                    yield_now().await;
                    below + 1
                })
            }

            assert_eq!(small_stack(|| Stepper::new(level(DEEP)).finish()), DEEP);
        }
    )+};
}

yields_at_every_level! {
    owned_tasks_take_linear_time: Task<usize>, |child| child.await;
    borrowing_tasks_take_linear_time: ScopedTask<'static, usize>, |child| child.await;
    local_tasks_take_linear_time: LocalTask<'static, usize>, |child| child.await;
    await_try_takes_linear_time: Task<usize>, |child| child.await_try().await.unwrap();
    with_value_takes_linear_time: Task<usize>, |child| child.with_value(1_u8).await;
    with_context_takes_linear_time: Task<usize>,
        |child| child.with_context(TaskContext::new().with(1_u8)).await;
    with_stack_limit_takes_linear_time: Task<usize>, |child| child.with_stack_limit(1 << 30).await;
    wrappers_together_take_linear_time: Task<usize>,
        |child| child.with_value(1_u8).await_try().with_value(2_u16).await.unwrap();
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "locals have made-up addresses")]
fn a_leaf_resumes_at_the_same_place_on_the_stack_whatever_its_depth() {
    #[task]
    async fn descend(n: usize) -> usize {
        if n > 0 {
            return descend(n - 1).await;
        }
        yield_now().await;
        stack_position()
    }

    small_stack(|| {
        let places = [1, 2, 3, 40, 1000, DEEP].map(|depth| Stepper::new(descend(depth)).finish());
        assert_eq!(HashSet::from(places).len(), 1, "{places:?}");
    });
}
