//! Tasks beside other code that switches stacks: `stacker`, fibers and a second copy of cotask.

use std::fs;
use std::hint::black_box;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use cotask::{Task, blocking_wait, is_cancelled};

use crate::support::chains::nested;
use crate::support::{on_stack, small_stack, watchdog};

#[path = "../support/scratch.rs"]
mod scratch;

const DEEP: usize = 100_000;

fn run_deep() {
    assert_eq!(blocking_wait(nested(DEEP, Task::ready(1))), 1);
}

/// A plain recursion that has `stacker` grow the stack, and calls `leaf` at its end.
fn with_stacker(n: usize, leaf: fn() -> usize) -> usize {
    stacker::maybe_grow(128 << 10, 2 << 20, || {
        let ballast = black_box([1_u8; 512]);
        if n == 0 {
            leaf()
        } else {
            with_stacker(n - 1, leaf) + usize::from(black_box(&ballast)[0])
        }
    })
}

#[test]
fn a_threads_first_task_may_run_on_a_stack_of_stackers() {
    watchdog(|| {
        stacker::grow(1 << 20, run_deep);
        run_deep();
        stacker::grow(64 << 10, run_deep);
    });
}

#[test]
fn a_task_may_run_on_a_small_fiber_above_or_beneath_the_threads_stack() {
    let earlier = DefaultStack::new(32 << 10).unwrap();
    on_stack(64 << 20, || {
        for stack in [earlier, DefaultStack::new(32 << 10).unwrap()] {
            corosensei::on_stack(stack, run_deep);
            run_deep();
        }
    });
}

#[test]
fn stacker_grows_the_stack_for_a_task_that_is_on_a_segment() {
    // Freeing this leaves a gap above the thread's stack, where the system would put a segment.
    let gap = DefaultStack::new(256 << 20).unwrap();
    on_stack(100 << 20, || {
        drop(gap);
        let leaf = Task::new(async { with_stacker(20_000, || 0) });
        let at_the_end_of_the_stack = || blocking_wait(leaf);
        assert_eq!(near_the_end(Box::new(at_the_end_of_the_stack)), 20_000);
    });

    fn near_the_end(work: Box<dyn FnOnce() -> usize>) -> usize {
        let ballast = black_box([0_u8; 32 << 10]);
        let is_near = stacker::remaining_stack().unwrap() < 200 << 10;
        (if is_near { work() } else { near_the_end(work) }) + usize::from(black_box(&ballast)[0])
    }
}

#[test]
fn a_recursion_may_alternate_between_tasks_and_stacker() {
    thread_local!(static LEFT: std::cell::Cell<usize> = const { std::cell::Cell::new(2000) });

    fn turn() -> usize {
        match LEFT.replace(LEFT.get().saturating_sub(1)) {
            0 => 0,
            _ => blocking_wait(nested(10, Task::new(async { with_stacker(10, turn) }))),
        }
    }

    assert_eq!(small_stack(turn), 20_000);
}

#[test]
fn a_recursion_through_two_copies_of_the_library_shares_its_segments() {
    let library = format!("{}/task", scratch::CHECKOUT);
    let manifest = format!(
        "edition = '2024'\n[dependencies]\n\
         one = {{ package = 'cotask-task', path = '{library}', default-features = false }}\n\
         two = {{ path = 'two' }}"
    );
    let project = scratch::ScratchCrate::new("two_copies", &manifest);
    project.write("two/Cargo.toml", &manifest_of_a_copy(&library));
    project.write("src/main.rs", ALTERNATING);
    let output = project.cargo("run", &[]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// With a segment for each level, this would run out of mappings.
const ALTERNATING: &str = r"
    use std::{pin::pin, task::{Context, Poll, Waker}};
    fn first(n: u32) -> one::Task<u32> {
        one::Task::new(async move { if n == 0 { 0 } else { 1 + second(n - 1).await } })
    }
    fn second(n: u32) -> two::Task<u32> {
        two::Task::new(async move { 1 + first(n - 1).await })
    }
    fn main() {
        let polled = pin!(first(200_000)).poll(&mut Context::from_waker(Waker::noop()));
        assert_eq!(polled, Poll::Ready(200_000));
    }
";

/// A package of another name, with the source and the plain dependencies of `library`.
fn manifest_of_a_copy(library: &str) -> String {
    let original = fs::read_to_string(format!("{library}/Cargo.toml")).unwrap();
    let names = original.lines().skip_while(|line| *line != "[dependencies]");
    let names = names.take_while(|line| !line.contains("cotask_loom"));
    let names = names.filter(|line| !line.contains("optional") && !line.starts_with('['));
    let dependencies: String = names
        .filter_map(|line| line.split([' ', '.']).next().filter(|name| !["", "#"].contains(name)))
        .map(|name| format!("{name} = '*'\n"))
        .collect();
    format!(
        "[package]\nname = 'two'\nedition = '2024'\n[lib]\npath = '{library}/src/lib.rs'\n\
         [dependencies]\n{dependencies}"
    )
}

#[test]
fn fibers_that_end_their_waits_out_of_order_stop_the_process_with_a_message() {
    fn interleave() {
        let mut fibers = [(); 2].map(|()| {
            Coroutine::with_stack(
                DefaultStack::new(1 << 20).unwrap(),
                |fiber: &Yielder<(), ()>, ()| {
                    blocking_wait(async { fiber.suspend(()) });
                },
            )
        });
        for turn in [0, 1, 0, 1] {
            fibers[turn].resume(());
        }
        black_box(is_cancelled());
    }

    let stderr = crate::support::process::aborts(interleave);
    assert!(stderr.is_none_or(|stderr| stderr.contains("ended out of order")));
}

#[test]
fn fibers_may_suspend_inside_waits_that_nest() {
    watchdog(|| {
        let mut fibers = [1, 2].map(|value| {
            Coroutine::new(move |fiber: &Yielder<(), ()>, ()| {
                blocking_wait(async {
                    fiber.suspend(());
                    nested(1000, Task::ready(value)).await
                })
            })
        });
        let returned = [0, 1, 1, 0].map(|turn| fibers[turn].resume(()).as_return());
        assert_eq!(returned, [None, None, Some(2), Some(1)]);
        assert!(!is_cancelled());
    });
}
