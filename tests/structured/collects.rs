//! Collects over iterators and tuples.

use std::future::{pending, poll_fn, ready};
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier};
use std::{iter, panic};

use cotask::{
    Cancelled, CpuThreadPool, Scope, ScopedTask, Task, TaskExt, bracket, collect_all,
    collect_all_windowed, collect_any, collect_tuple, is_cancelled, promise, scope, sleep, timeout,
    try_collect_all, try_collect_all_windowed, try_collect_tuple,
};
use futures::FutureExt;

use crate::kit::{
    everywhere, panic_of, poll_once, seconds, simulate, throw, watched_message, yields,
};
use crate::support::scaled;

async fn after<T>(delay: usize, value: T) -> T {
    yields(delay).await;
    value
}

#[test]
fn children_start_in_order_in_place_at_the_first_poll() {
    everywhere(|log| async move {
        let child = |name| log.note(name).then(|()| pending::<()>());
        let mut all = collect_all(["a", "b", "c"].map(child));
        assert!(log.entries().is_empty());
        assert!(poll_once(&mut all).await.is_pending());
        assert_eq!(log.entries(), ["a", "b", "c"]);
    });
}

#[test]
fn values_come_in_the_order_of_the_input() {
    everywhere(|_| async {
        let delays = [5, 0, 3, 1];
        let children = || delays.iter().map(|delay| after(*delay, delay));
        assert_eq!(collect_all(children()).await, delays.each_ref());
        assert_eq!(collect_all_windowed(children(), 2).await, delays.each_ref());
        let fallible = delays.map(|delay| after(delay, Ok::<_, ()>(delay)));
        assert_eq!(try_collect_all(fallible).await.unwrap(), delays);
        assert_eq!(collect_tuple((after(2, 1), after(0, "b"), after(1, 'c'))).await, (1, "b", 'c'));
        let fallible = (after(2, Ok::<_, ()>(1)), after(0, Ok("b")));
        assert_eq!(try_collect_tuple(fallible).await, Ok((1, "b")));
    });
}

#[test]
fn scheduled_children_run_in_parallel() {
    everywhere(|_| async {
        let (pool, all) = (CpuThreadPool::new(3), Arc::new(Barrier::new(3)));
        let meet = |all: Arc<Barrier>| Task::new(async move { all.wait().is_leader() });
        let leaders = collect_all(iter::repeat_n(all, 3).map(|all| meet(all).schedule_on(&pool)));
        assert_eq!(leaders.await.into_iter().filter(|is_leader| *is_leader).count(), 1);
    });
}

#[test]
fn a_panic_cancels_the_siblings_and_later_ones_are_reported() {
    everywhere(|log| async move {
        let (second, reported) = watched_message();
        let children = [
            Task::new(log.hang("started", "cleaned").finally(async { throw(second) })),
            Task::new(after(2, ()).map(|()| throw("first"))),
        ];
        assert_eq!(panic_of(collect_all(children)).await, "first");
        assert_eq!((log.entries(), reported.so_far().len()), (vec!["started", "cleaned"], 1));
        assert!(!is_cancelled(), "the caller is unaffected");
    });
}

#[test]
fn the_earliest_error_cancels_the_siblings() {
    everywhere(|log| async move {
        let children = [
            Task::new(after(9, Err("later")).shield()),
            Task::new(log.hang("a", "a cleaned").map(Ok)),
            Task::new(after(2, Err("earlier"))),
        ];
        assert_eq!(try_collect_all(children).await, Err("earlier"));
        assert_eq!(log.entries(), ["a", "a cleaned"]);

        let children = (log.hang("b", "b cleaned").map(Ok), after(2, Err::<u8, _>("tuple")));
        assert_eq!(try_collect_tuple(children).await, Err("tuple"));
        assert_eq!(log.entries()[2..], ["b", "b cleaned"]);
    });
}

#[test]
fn no_child_starts_after_a_failure() {
    everywhere(|log| async move {
        let children = [Task::ready(Err(())), Task::new(log.note("ran").map(Ok))];
        assert_eq!(try_collect_all(children).await, Err(()));
        assert!(log.entries().is_empty());

        let mut input = (0..100).map(|n| after(1, if n == 0 { Err(n) } else { Ok(n) }));
        assert_eq!(try_collect_all_windowed(&mut input, 3).await, Err(0));
        assert_eq!(input.len(), 97);
    });
}

#[test]
fn children_that_catch_their_panics_cancel_nothing() {
    everywhere(|_| async {
        let children = [Task::new(async { throw("child") }), Task::new(after(3, 1))];
        let results = collect_all(children.map(TaskExt::await_try)).await;
        assert_eq!(Vec::from_iter(results.into_iter().map(Result::ok)), [None, Some(1)]);
    });
}

#[test]
fn cancelling_the_caller_drops_plain_children_before_their_siblings_clean_up() {
    everywhere(|log| async move {
        let local = log.on_drop("plain child");
        let plain = Task::new(async move {
            let _local = local;
            pending().await
        });
        let all = collect_all([plain, log.hang("started", "cleaned")]);
        assert_eq!(all.cancel_on(log.until("started")).await, Err(Cancelled));
        assert_eq!(log.entries(), ["started", "plain child", "cleaned"]);
    });
}

#[test]
fn a_cancelled_collect_succeeds_if_every_child_gives_a_value() {
    everywhere(|_| async {
        let all = collect_all([3, 6].map(|n| after(n, n).shield()));
        assert_eq!(all.cancel_on(yields(1)).await, Ok(vec![3, 6]));
    });
}

#[test]
fn a_cancelled_window_starts_no_more_children_even_shielded_ones() {
    everywhere(|log| async move {
        let endless = iter::repeat_with(|| log.slowly("finished").shield());
        assert_eq!(collect_all_windowed(endless, 2).cancel_on(yields(1)).await, Err(Cancelled));
        assert_eq!(log.entries(), ["finished"; 2]);
    });
}

#[test]
fn a_window_is_kept_full_and_the_input_is_read_as_it_frees() {
    everywhere(|_| async {
        let (read, (promises, results)): (_, (Vec<_>, Vec<_>)) =
            (AtomicUsize::new(0), (0..6).map(|_| promise()).unzip());
        let input = results.into_iter().inspect(|_| _ = read.fetch_add(1, SeqCst));
        let mut all = collect_all_windowed(input, 3);
        assert_eq!(read.load(SeqCst), 0);
        // The first child stays slow, and must not hold up the window.
        for (ended, next) in (1..6).enumerate() {
            assert!(poll_once(&mut all).await.is_pending());
            assert_eq!(read.load(SeqCst), (ended + 3).min(6));
            promises[next].set_value(next).unwrap();
        }
        promises[0].set_value(0).unwrap();
        assert_eq!(all.await, [0, 1, 2, 3, 4, 5]);
    });
}

#[test]
fn a_panic_in_the_input_cancels_the_children_and_waits_for_them() {
    everywhere(|log| async move {
        let children = [log.hang("started", "cleaned"), Task::new(yields(2))];
        let input = children.into_iter().chain(iter::from_fn(|| throw("input")));
        assert_eq!(panic_of(collect_all_windowed(input, 2)).await, "input");
        assert_eq!(log.entries(), ["started", "cleaned"]);
    });
}

#[test]
fn the_first_to_end_wins_once_the_losers_have_ended() {
    everywhere(|log| async move {
        let rivals =
            [log.hang("a", "a cleaned"), Task::new(yields(2)), Task::new(yields(9).shield())];
        assert_eq!(collect_any(rivals).await, (1, ()));
        assert_eq!(log.entries(), ["a", "a cleaned"]);

        let rivals = [log.hang("b", "b cleaned"), log.fail_after("b", "winner")];
        assert_eq!(panic_of(collect_any(rivals)).await, "winner");
        assert_eq!(log.entries()[2..], ["b", "b cleaned"]);
    });
}

#[test]
fn empty_input_succeeds_at_once_unless_it_could_never_end() {
    let none = iter::empty::<Task<Result<(), ()>>>;
    assert_eq!(collect_all(none()).now_or_never(), Some(vec![]));
    assert_eq!(try_collect_all_windowed(none(), 1).now_or_never(), Some(Ok(vec![])));

    let message = |payload| cotask::Exception::from_panic(payload).to_string();
    let refused = panic::catch_unwind(|| collect_any(none())).unwrap_err();
    assert!(message(refused).contains("at least one child"));
    let refused = panic::catch_unwind(|| collect_all_windowed([ready(())], 0)).unwrap_err();
    assert!(message(refused).contains("window of at least 1"));
}

#[test]
fn only_woken_children_are_polled() {
    everywhere(|_| async {
        let (count, polls) = (scaled(2000), &AtomicUsize::new(0));
        let (promises, results): (Vec<_>, Vec<_>) = (0..count).map(|_| promise()).unzip();
        let mut all = collect_all(results.into_iter().map(|mut result| {
            poll_fn(move |cx| {
                polls.fetch_add(1, SeqCst);
                // Asking gives the child a place in the tree of jobs.
                assert!(!cotask::is_cancelled());
                Pin::new(&mut result).poll(cx)
            })
        }));
        for promise in promises.iter().rev() {
            assert!(poll_once(&mut all).await.is_pending());
            promise.set_value(()).unwrap();
        }
        assert_eq!(all.await.len(), count);
        // A busy task is made to yield now and then, which costs a poll.
        assert!(polls.load(SeqCst) <= 2 * count + count / 100, "{polls:?} polls");
    });
}

#[test]
fn children_can_share_a_fair_mutex_with_their_consumer() {
    everywhere(|_| async {
        let mutex = Arc::new(tokio::sync::Mutex::new(0));
        let child = |n: u8| {
            let mutex = mutex.clone();
            Task::new(async move {
                let mut held = mutex.lock().await;
                yields(2).await;
                *held += 1;
                if n == 1 { Err(n) } else { Ok(n) }
            })
        };
        // The losers were queued for the mutex, and must not keep their places.
        assert_eq!(collect_any((0..5).map(child)).await, (0, Ok(0)));
        assert_eq!(*mutex.lock().await, 1);
        assert_eq!(collect_all_windowed((0..5).map(child), 3).await.len(), 5);
        assert_eq!(*mutex.lock().await, 6);
        assert!(collect_all((0..5).map(child)).cancel_on(yields(1)).await.is_err());
        assert_eq!(*mutex.lock().await, 6);

        let with_clean_up = |n| {
            let mutex = mutex.clone();
            child(n).finally(async move { *mutex.lock().await += 100 })
        };
        assert_eq!(try_collect_all((0..5).map(with_clean_up)).await, Err(1));
        assert!(*mutex.lock().await > 500);
    });
}

#[test]
fn a_window_does_not_read_its_input_past_the_first_end() {
    everywhere(|_| async {
        let mut items = [Some(1), Some(2), Some(3), None, Some(4), Some(5)].into_iter();
        let unfused = iter::from_fn(move || items.next()?).map(|item| after(item, item));
        assert_eq!(collect_all_windowed(unfused, 2).await, [1, 2, 3]);
    });
}

/// A thread checks each of its first awaits for a forced yield. After those, a collect takes its
/// quick path.
async fn warm_up() {
    for _ in 0..100 {
        Task::ready(()).await;
    }
}

#[test]
fn a_busy_task_that_has_been_cancelled_starts_no_child() {
    everywhere(|log| async move {
        let child = log.note("started");
        scope(|s| async move {
            s.clone().launch(async move {
                warm_up().await;
                s.cancel();
                collect_all([child]).await;
            });
        })
        .await;
        assert!(log.entries().is_empty());
    });
}

#[test]
fn a_child_of_a_busy_task_outlasts_the_clean_up_that_it_abandons() {
    everywhere(|log| async move {
        let release = log.slowly("released");
        let unused = bracket((), |()| ScopedTask::ready(()), |(), _| release);
        warm_up().await;
        collect_all([async { drop(unused) }]).await;
        assert_eq!(log.entries(), ["released"]);
    });
}

#[test]
fn a_child_of_a_busy_task_receives_the_value_of_a_cancelled_scopes_child() {
    let body = |s: Scope| async move {
        let shielded = s.spawn(sleep(seconds(2)).map(|()| 7).shield());
        warm_up().await;
        collect_all([shielded]).await
    };
    assert_eq!(simulate(timeout(seconds(1), scope(body))).0, Ok(vec![7]));
}
