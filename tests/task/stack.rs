//! Where on the native stack a task runs.

use std::collections::HashSet;
use std::hint::black_box;

use cotask::{Task, TaskExt, blocking_wait, yield_now};

use crate::support::chains::beneath;
use crate::support::tally::{Journal, on_drop};
use crate::support::{scaled, small_stack, watchdog};
use crate::{WINDOW, at_every_depth};

#[inline(never)]
fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(black_box(&marker)).addr()
}

#[inline(never)]
fn use_stack<const BYTES: usize>() -> usize {
    black_box(&[1_u8; BYTES]).len()
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "locals have made-up addresses")]
fn a_loop_over_a_million_ready_tasks_keeps_its_place_on_the_stack() {
    for depth in [0, 2 * WINDOW] {
        let looping = Task::new(async {
            let (mut total, mut positions) = (0, HashSet::new());
            for n in 0..1_000_000_u64 {
                total += Task::ready(n).await;
                if n % 999 == 0 {
                    positions.insert(stack_position());
                }
            }
            (total, positions.len())
        });
        let (total, positions) = small_stack(move || blocking_wait(beneath(depth, looping)));
        assert_eq!((total, positions), (499_999_500_000, 1));
    }
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "locals have made-up addresses")]
fn every_level_beneath_the_window_runs_at_the_same_place_on_the_stack() {
    fn descend(n: usize, positions: Journal<usize>) -> Task<()> {
        Task::new(async move {
            positions.note(stack_position());
            match n % 3 {
                _ if n == 0 => {}
                0 => descend(n - 1, positions).await,
                1 => descend(n - 1, positions).await_try().await.unwrap(),
                _ => descend(n - 1, positions).with_value(n).await,
            }
        })
    }

    let positions = Journal::new();
    let noted = positions.clone();
    small_stack(|| blocking_wait(descend(10_000, noted)));
    let deep = positions.entries().split_off(WINDOW + 8);
    assert_eq!(HashSet::<usize>::from_iter(deep).len(), 1);
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "locals have made-up addresses")]
fn levels_that_await_a_short_child_first_do_not_move_down_the_stack() {
    fn descend(n: usize, positions: Journal<usize>) -> Task<()> {
        Task::new(async move {
            positions.note(stack_position());
            if n.is_multiple_of(3) {
                yield_now().await;
            }
            Task::ready(()).await;
            if n > 0 {
                descend(n - 1, positions).await;
            }
        })
    }

    let positions = Journal::new();
    let noted = positions.clone();
    small_stack(|| blocking_wait(descend(10_000, noted)));
    let deep = HashSet::<usize>::from_iter(positions.entries().split_off(WINDOW + 8));
    assert!(deep.len() <= 4, "levels began at {} places", deep.len());
}

#[test]
fn levels_with_large_stack_frames_do_not_overflow_within_the_window() {
    fn hungry(n: usize) -> Task<usize> {
        let mut child = None;
        Task::new(std::future::poll_fn(move |cx| {
            let ballast = black_box([1_u8; 32 << 10]);
            if n == 0 {
                return 0.into();
            }
            let polled = child.get_or_insert_with(|| hungry(n - 1).boxed()).as_mut().poll(cx);
            polled.map(|below| below + usize::from(black_box(&ballast)[n]))
        }))
    }

    const DEPTH: usize = scaled(300);
    assert_eq!(small_stack(|| blocking_wait(hungry(DEPTH))), DEPTH);
}

#[test]
fn a_task_and_its_destructors_have_room_for_ordinary_calls_at_any_depth() {
    const ROOM: usize = 96 << 10;
    at_every_depth(|depth| {
        assert_eq!(blocking_wait(beneath(depth, Task::new(async { use_stack::<ROOM>() }))), ROOM);

        let used = Journal::new();
        let noted = used.clone();
        let capture = on_drop(move || noted.note(use_stack::<ROOM>()));
        let innermost = Task::new(async { drop(capture) });
        drop((0..100 * depth).fold(innermost, |inner, _| Task::new(inner)));
        assert_eq!(used.entries(), [ROOM]);
    });
}

#[test]
fn blocking_waits_nest_between_all_the_levels() {
    fn count(n: usize) -> Task<usize> {
        Task::new(async move { if n == 0 { 0 } else { 1 + blocking_wait(count(n - 1)) } })
    }

    const DEPTH: usize = scaled(20_000);
    assert_eq!(small_stack(|| blocking_wait(count(DEPTH))), DEPTH);
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "its locals are not on the stack")]
fn a_shallow_task_runs_on_the_threads_own_stack() {
    watchdog(|| {
        for _ in 0..2 {
            let inside = blocking_wait(beneath(2, Task::new(async { stack_position() })));
            assert!(stack_position().abs_diff(inside) < 64 << 10);
        }
    });
}
