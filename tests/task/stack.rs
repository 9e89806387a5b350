//! Where on the native stack a task runs.

use std::collections::HashSet;
use std::hint::black_box;

use cotask::{Task, TaskExt, blocking_wait, task, yield_now};

use crate::at_every_depth;
use crate::support::chains::{beneath, nested};
use crate::support::tally::{Journal, on_drop};
use crate::support::{scaled, small_stack, watchdog};

#[inline(never)]
pub fn stack_position() -> usize {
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
    for depth in [0, 64] {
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
fn direct_awaits_keep_to_a_short_stretch_of_the_stack() {
    #[task]
    async fn descend(n: usize, positions: Journal<usize>) {
        positions.note(stack_position());
        if n.is_multiple_of(700) {
            yield_now().await;
        }
        // An await that is not direct may be the first to meet the end of that stretch.
        futures::join!(Task::ready(()));
        match n % 3 {
            _ if n == 0 => {}
            0 => descend(n - 1, positions).await,
            1 => descend(n - 1, positions).await_try().await.unwrap(),
            _ => descend(n - 1, positions).with_value(n).await,
        }
    }

    let positions = Journal::new();
    let noted = positions.clone();
    watchdog(|| blocking_wait(descend(10_000, noted)));
    let positions = positions.entries();
    let stretch = positions.iter().max().unwrap() - positions.iter().min().unwrap();
    assert!(stretch < 64 << 10, "{stretch} bytes");
}

#[test]
fn levels_with_large_stack_frames_do_not_overflow() {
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
#[cfg_attr(cotask_sanitize, ignore = "stacks do not grow")]
fn a_task_and_its_destructors_have_room_for_ordinary_calls_at_any_depth() {
    const ROOM: usize = 250 << 10;
    at_every_depth(|depth| {
        let hungry = || Task::new(async { use_stack::<ROOM>() });
        assert_eq!(blocking_wait(beneath(depth, hungry())), ROOM);
        assert_eq!(blocking_wait(nested(50 * depth, hungry())), ROOM);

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
