//! A panic reaches exactly one place: whoever awaits it, or else the failure hook.

use std::future::{pending, poll_fn};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::pin::pin;
use std::task::Poll;

use cotask::{CpuThreadPool, Exception, Task, TaskExt, blocking_wait, set_failure_hook, yield_now};

use crate::at_every_depth;
use crate::support::chains::{TRAMPOLINED_DEPTH, beneath, sum, triangle};
use crate::support::process::{isolated, isolated_under};
use crate::support::stepper::Stepper;
use crate::support::tally::{Journal, Tally, on_drop};
use crate::support::{Reported, watchdog};

#[derive(Debug, PartialEq)]
struct Code(u32);

fn throwing(payload: impl Send + 'static) -> Task<()> {
    Task::new(async { panic_any(payload) })
}

#[test]
fn await_rethrows_the_very_payload() {
    at_every_depth(|depth| {
        let chain = beneath(depth, throwing(Code(7)));
        let payload = catch_unwind(AssertUnwindSafe(|| blocking_wait(chain))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&Code(7)));
    });
}

#[test]
fn await_try_turns_a_panic_into_a_value_with_its_message() {
    let formatted: Task<()> = Task::new(async { panic!("code {}", std::hint::black_box(7)) });
    for (task, message) in [(throwing("plain"), "plain"), (formatted, "code 7")] {
        let exception = blocking_wait(task.await_try()).unwrap_err();
        assert!(exception.is_panic());
        assert!(!exception.is_cancelled() && !exception.is_broken_promise());
        assert_eq!(exception.to_string(), message);
    }
}

#[test]
fn an_exception_converts_to_an_io_error_that_keeps_its_payload() {
    let error = io::Error::from(blocking_wait(throwing(Code(7)).await_try()).unwrap_err());
    assert_eq!(error.kind(), io::ErrorKind::Other);
    let exception = error.downcast::<Exception>().unwrap();
    assert_eq!(exception.into_panic().downcast_ref(), Some(&Code(7)));
}

#[test]
fn an_exception_keeps_its_payload_through_a_rethrow_and_a_hop() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let relay: Task<()> =
            Task::new(async { throwing(Code(7)).await_try().await.unwrap_err().rethrow() });
        let exception = blocking_wait(relay.schedule_on(&pool).await_try()).unwrap_err();
        assert_eq!(exception.into_panic().downcast_ref(), Some(&Code(7)));
    });
}

#[test]
fn an_ordinary_error_is_a_value() {
    let result = blocking_wait(Task::ready(Err::<(), _>("no")).await_try());
    assert_eq!(result.unwrap(), Err("no"));
}

#[test]
fn a_parent_that_catches_a_panic_carries_on_and_the_hook_hears_nothing() {
    let reported = Reported::containing("caught by its parent");
    at_every_depth(|depth| {
        let parent = Task::new(async {
            let caught =
                beneath(TRAMPOLINED_DEPTH, throwing("caught by its parent")).await_try().await;
            yield_now().await;
            (caught.is_err(), sum(50).await)
        });
        assert_eq!(blocking_wait(beneath(depth, parent)), (true, triangle(50)));
    });
    assert_eq!(reported.so_far(), [""; 0]);
}

#[test]
fn each_sibling_that_panics_is_either_received_or_reported() {
    at_every_depth(|depth| {
        let marker = format!("sibling at {depth}.");
        let (reported, thrown) = (Reported::containing(&marker), Tally::default());
        let [left, right] = [(); 2].map(|()| {
            let (marker, thrown) = (marker.clone(), thrown.clone());
            Task::new(async move {
                thrown.bump();
                panic!("{marker}")
            })
        });
        let parent: Task<((), ())> = Task::new(async { futures::join!(left, right) });
        let received = blocking_wait(beneath(depth, parent).await_try()).unwrap_err();
        assert_eq!(received.to_string(), marker);
        assert_eq!(1 + reported.so_far().len(), thrown.get());
    });
}

#[test]
fn the_panic_of_a_child_that_was_polled_and_then_ignored_is_not_lost() {
    at_every_depth(|depth| {
        let marker = format!("ignored at {depth}.");
        let reported = Reported::containing(&marker);
        let parent = Task::new(async {
            let mut child = pin!(throwing(marker));
            _ = futures::poll!(child.as_mut());
            yield_now().await;
        });
        let is_received = blocking_wait(beneath(depth, parent).await_try()).is_err();
        assert_eq!(usize::from(is_received) + reported.so_far().len(), 1);
    });
}

#[test]
fn destructors_that_panic_do_not_stop_a_teardown() {
    fn level(n: usize, drops: Journal<usize>) -> Task<()> {
        Task::new(async move {
            let _local = drops.note_on_drop(n);
            let _bomb = on_drop(|| assert!(!n.is_multiple_of(10), "bomb in a teardown"));
            if n == 0 { pending().await } else { level(n - 1, drops.clone()).await }
        })
    }

    watchdog(|| {
        let (reported, drops) = (Reported::containing("bomb in a teardown"), Journal::new());
        drop(Stepper::suspended(level(99, drops.clone())));
        assert_eq!(drops.entries(), Vec::from_iter(0..100));
        assert_eq!(reported.so_far().len(), 10);
    });
}

#[test]
fn a_value_survives_a_panic_in_the_drop_of_its_future() {
    at_every_depth(|depth| {
        let marker = format!("finished future at {depth}.");
        let reported = Reported::containing(&marker);
        let bomb = on_drop(move || panic!("{marker}"));
        let child = Task::new(poll_fn(move |_| {
            let _kept = &bomb;
            Poll::Ready(5)
        }));
        assert_eq!(blocking_wait(beneath(depth, child)), 5);
        assert_eq!(reported.so_far().len(), 1);
    });
}

#[test]
fn a_childs_destructor_may_panic_while_its_parent_unwinds() {
    at_every_depth(|depth| {
        let marker = format!("second panic at {depth}.");
        let reported = Reported::containing(&marker);
        let bomb = on_drop(move || panic!("{marker}"));
        let parent: Task<()> = Task::new(async {
            let _child = Task::new(async { drop(bomb) });
            panic!("first")
        });
        let received = blocking_wait(beneath(depth, parent).await_try()).unwrap_err();
        assert_eq!((received.to_string().as_str(), reported.so_far().len()), ("first", 1));
    });
}

#[test]
#[cfg_attr(miri, ignore = "it starts a process")]
fn by_default_an_unreceived_panic_is_printed_once() {
    let stderr = isolated_under(&[], || drop(CpuThreadPool::new(1).spawn(throwing("lost"))));
    if let Some(stderr) = stderr {
        assert_eq!(stderr.matches("cotask: nobody received this panic: lost").count(), 1);
    }
}

#[test]
#[cfg_attr(miri, ignore = "it starts a process")]
fn a_hook_may_panic_use_the_library_and_replace_itself() {
    isolated(|| {
        let calls = Journal::new();
        let noted = calls.clone();
        set_failure_hook(move |_| {
            noted.note(blocking_wait(sum(100)));
            let noted = noted.clone();
            set_failure_hook(move |_| noted.note(0));
            panic!("in the hook");
        });
        let pool = CpuThreadPool::new(1);
        for _ in 0..2 {
            let lost = pool.spawn(throwing("lost"));
            blocking_wait(lost.job().join());
        }
        pool.join();
        assert_eq!(calls.entries(), [triangle(100), 0]);
    });
}

#[test]
#[cfg_attr(miri, ignore = "it starts a process")]
fn a_hook_may_panic_with_a_payload_whose_drop_panics_with_another() {
    struct Endless;

    impl Drop for Endless {
        fn drop(&mut self) {
            panic_any(Self);
        }
    }

    isolated(|| {
        set_failure_hook(|_| panic_any(Endless));
        let pool = CpuThreadPool::new(1);
        drop(pool.spawn(throwing("lost")));
        assert_eq!(blocking_wait(pool.run(|| 7)), 7);
    });
}

#[test]
fn await_try_drops_a_future_that_has_panicked_before_it_gives_the_panic() {
    let drops = Tally::default();
    let captured = drops.bump_on_drop();
    let panics = poll_fn(move |_| -> Poll<()> {
        let _ = &captured;
        panic!("planted")
    });
    let mut caught = pin!(panics.await_try());
    assert!(blocking_wait(&mut caught).is_err());
    assert_eq!(drops.get(), 1);
}
