//! A recursion that never ends fails with a panic, and the process goes on.

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, panic_any};

use cotask::{
    CpuThreadPool, Scope, Task, TaskExt, Try, blocking_wait, collect_all, current_executor, scope,
    task, yield_now,
};
use futures::FutureExt;

use crate::support::chains::{beneath, nested, sum, triangle};
use crate::support::stepper::Stepper;
use crate::support::tally::Tally;
use crate::support::{scaled, scaled_nesting, small_stack, watchdog};

const LIMIT: usize = 1 << 20;

#[task]
async fn direct_runaway() -> usize {
    1 + direct_runaway().await
}

fn indirect_runaway() -> Task<usize> {
    Task::new(async { 1 + indirect_runaway().await })
}

#[track_caller]
fn assert_overflows(result: Try<usize>, function: &str, limit: &str) {
    let failure = result.unwrap_err();
    assert!(failure.is_stack_overflow() && failure.is_panic(), "{failure}");
    assert!(failure.to_string().contains(function), "{failure}");
    assert!(failure.to_string().contains(limit), "{failure}");
    assert_eq!(blocking_wait(sum(1000)), triangle(1000));
}

#[track_caller]
fn check(runaway: fn() -> Task<usize>, function: &'static str) {
    // Under a sanitizer only frames count, and each rethrow takes time in proportion to the stack.
    let (limit, in_words) = if cfg!(cotask_sanitize) {
        (32 << 10, "32768 bytes (32 KiB)")
    } else {
        (LIMIT, "1048576 bytes (1 MiB)")
    };
    small_stack(move || {
        let result = blocking_wait(runaway().with_stack_limit(limit).await_try());
        assert_overflows(result, function, in_words);
    });
}

#[test]
fn it_stops_any_kind_of_recursion() {
    #[task]
    async fn yielding() -> usize {
        yield_now().await;
        1 + yielding().await
    }

    #[task]
    async fn joining() -> usize {
        futures::join!(joining(), joining()).0
    }

    #[task]
    async fn collecting() -> usize {
        collect_all([collecting()]).await[0]
    }

    #[task]
    async fn blocking() -> usize {
        blocking_wait(blocking())
    }

    check(direct_runaway, "direct_runaway");
    check(indirect_runaway, "indirect_runaway");
    check(yielding, "yielding");
    check(joining, "joining");
    check(collecting, "collecting");
    if !cfg!(any(miri, cotask_sanitize)) {
        check(blocking, "blocking");
    }
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "stacks do not grow there")]
fn it_stops_a_recursion_that_holds_too_much_stack_to_unwind() {
    fn branching(drops: Tally, levels: Tally) -> Task<usize> {
        levels.bump();
        let capture = drops.bump_on_drop();
        Task::new(async move {
            let _capture = capture;
            let child = || branching(drops.clone(), levels.clone());
            futures::join!(child(), child()).0
        })
    }

    fn blocking() -> Task<usize> {
        Task::new(async { 1 + Stepper::new(blocking()).finish() })
    }

    small_stack(|| {
        let (drops, levels) = (Tally::default(), Tally::default());
        let limited =
            |runaway: Task<usize>| blocking_wait(runaway.with_stack_limit(48 << 20).await_try());
        assert_overflows(limited(branching(drops.clone(), levels.clone())), "branching", "48 MiB");
        assert_eq!(drops.get(), levels.get());
        assert_overflows(limited(blocking()), "blocking", "48 MiB");
    });
}

#[test]
fn large_frames_count_for_their_size() {
    #[task]
    async fn heavy(levels: Tally) -> usize {
        let ballast = [levels.bump() as u8; 16 << 10];
        heavy(levels).await + usize::from(black_box(&ballast)[0])
    }

    watchdog(|| {
        let levels = Tally::default();
        let result = blocking_wait(heavy(levels.clone()).with_stack_limit(16 << 20).await_try());
        assert_overflows(result, "heavy", "16 MiB");
        assert!((900..1600).contains(&levels.get()), "{} levels", levels.get());
    });
}

#[test]
fn children_inherit_it_across_hops() {
    small_stack(|| {
        let pool = CpuThreadPool::new(1);
        let away = Task::new(direct_runaway().schedule_on(&pool));
        let result = blocking_wait(away.with_stack_limit(LIMIT).await_try());
        assert_overflows(result, "direct_runaway", "1 MiB");
    });
}

#[test]
fn it_stops_a_recursion_that_starts_a_task_at_each_level() {
    #[task]
    async fn by_hops() {
        by_hops().schedule_on(&current_executor().unwrap()).await;
    }

    #[task]
    async fn by_scopes() {
        scope(|s| s.spawn(by_scopes())).await;
    }

    watchdog(|| {
        let pool = CpuThreadPool::new(2);
        for (runaway, name) in [(by_hops(), "by_hops"), (by_scopes(), "by_scopes")] {
            let failure = pool.block_on(runaway.with_stack_limit(LIMIT).await_try()).unwrap_err();
            assert!(failure.is_stack_overflow() && failure.to_string().contains(name), "{failure}");
        }
    });
}

#[test]
fn tasks_that_each_launch_the_next_and_end_are_no_recursion() {
    #[task]
    async fn relay(scope: Scope, left: usize) {
        if left > 0 {
            scope.launch(relay(scope.clone(), left - 1));
        }
    }

    watchdog(|| {
        let relays = scope(|s| relay(s, scaled(50_000)));
        assert!(blocking_wait(relays.with_stack_limit(LIMIT).await_try()).is_ok());
    });
}

#[test]
fn it_counts_from_where_it_is_set_and_the_innermost_wins() {
    small_stack(|| {
        for above in [beneath, nested] {
            let modest = Task::new(sum(2000).with_stack_limit(LIMIT));
            assert_eq!(blocking_wait(above(scaled_nesting(30_000), modest)), triangle(2000));
        }
        let generous = sum(100_000).with_stack_limit(usize::MAX).with_stack_limit(LIMIT);
        assert_eq!(blocking_wait(generous), triangle(100_000));
    });
}

#[test]
fn it_bounds_what_is_held_at_once_and_not_the_work() {
    #[task]
    async fn repeat() -> usize {
        let mut total = 0;
        for _ in 0..100 {
            total += sum(2000).await;
        }
        total
    }

    let total = small_stack(|| blocking_wait(repeat().with_stack_limit(LIMIT)));
    assert_eq!(total, 100 * triangle(2000));
}

#[test]
fn any_catch_receives_it_and_no_other_panic_passes_for_it() {
    small_stack(|| {
        let caught = AssertUnwindSafe(indirect_runaway()).catch_unwind().with_stack_limit(LIMIT);
        let message: &str = *blocking_wait(caught).unwrap_err().downcast().unwrap();
        assert!(message.starts_with("stack overflow in"), "{message}");

        static COPY: std::sync::OnceLock<String> = std::sync::OnceLock::new();
        let copy = COPY.get_or_init(|| message.to_owned()).as_str();
        let imitation: Try<()> = blocking_wait(async { panic_any(copy) }.await_try());
        assert!(!imitation.unwrap_err().is_stack_overflow());
    });
}

#[cfg(all(target_os = "linux", not(any(miri, cotask_sanitize))))]
mod with_little_memory {
    use super::*;
    use crate::support::process::isolated_under;

    fn capped_at(kib: usize, test: fn()) {
        let script = format!("ulimit -v {kib}; exec \"$0\" \"$@\"");
        isolated_under(&["env", "RUST_BACKTRACE=0", "sh", "-c", &script], test);
    }

    #[test]
    fn the_default_limit_comes_before_eight_gigabytes() {
        capped_at(8_000_000, || {
            #[task]
            async fn roomy() -> usize {
                let ballast = [1_u8; 1 << 10];
                roomy().await + usize::from(black_box(&ballast)[0])
            }

            assert_overflows(blocking_wait(roomy().await_try()), "roomy", "2 GiB");
            let result = blocking_wait(indirect_runaway().await_try());
            assert_overflows(result, "indirect_runaway", "2 GiB");
        });
    }

    #[test]
    fn a_segment_that_cannot_be_mapped_is_an_overflow_too() {
        /// It takes much stack and small frames, so that the stack is what runs out.
        fn hungry() -> Task<usize> {
            let mut child = None;
            Task::new(std::future::poll_fn(move |cx| {
                let ballast = black_box([1_u8; 128 << 10]);
                let polled = child.get_or_insert_with(hungry).poll_unpin(cx);
                polled.map(|below| below + usize::from(black_box(&ballast)[0]))
            }))
        }

        capped_at(600_000, || {
            assert_overflows(blocking_wait(hungry().await_try()), "hungry", "ran out of memory");
        });
    }
}
