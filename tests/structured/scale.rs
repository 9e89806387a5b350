//! Cancellation of large and deep trees takes linear time, and leaves the timer thread free.

use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cotask::{
    AsyncScope, CancellationToken, Cancelled, Task, TaskExt, TimedOut, blocking_wait, collect_all,
    is_cancelled, scope, sleep, timeout, yield_now,
};
use futures::future::select;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use crate::kit::{Log, seconds, simulate};
use crate::support::tally::Tally;
use crate::support::{scaled, scaled_nesting, small_stack, watchdog};

fn counted<F: Future + Unpin>(mut future: F, polls: Tally) -> impl Future<Output = F::Output> {
    poll_fn(move |cx| {
        polls.bump();
        Pin::new(&mut future).poll(cx)
    })
}

/// In quadratic time this outlasts the watchdog.
#[test]
fn a_deep_recursion_with_an_async_scope_at_each_level_is_cancelled() {
    fn descend(levels: usize, log: Log) -> Task<()> {
        Task::new(async move {
            let _server = AsyncScope::new();
            match levels {
                0 => log.hang("started", "cleaned").await,
                _ => drop(timeout(seconds(3600), descend(levels - 1, log)).await),
            }
        })
    }

    small_stack(|| {
        let log = Log::default();
        let recursion = descend(scaled_nesting(50_000), log.clone());
        assert_eq!(blocking_wait(recursion.cancel_on(log.until("started"))), Err(Cancelled));
    });
}

#[test]
fn shields_that_time_out_beside_a_collect_do_not_poll_its_children() {
    let (count, polls) = (scaled(1000), Tally::default());
    let children = Vec::from_iter((0..count).map(|_| counted(pending::<()>(), polls.clone())));
    let timing_out = async {
        for _ in 0..100 {
            timeout(seconds(1), sleep(seconds(2)).shield()).await.unwrap();
        }
    };
    simulate(select(collect_all(children), Box::pin(timing_out)).map(drop));
    assert_eq!(polls.get(), count);
}

#[test]
fn shields_that_end_one_by_one_in_a_foreign_combinator_take_linear_polls() {
    let (count, polls) = (scaled(1000), Tally::default());
    let shield = |n| counted(sleep(seconds(2 + n as u64)).shield(), polls.clone());
    let all = FuturesUnordered::from_iter((0..count).map(shield)).count();
    assert_eq!(simulate(timeout(seconds(1), all)).0, Ok(count));
    assert!(polls.get() < 6 * count, "{} polls", polls.get());
}

#[test]
fn a_timeout_drops_no_child_on_the_timer_thread() {
    struct Witness(mpsc::Sender<thread::ThreadId>);

    impl Drop for Witness {
        fn drop(&mut self) {
            self.0.send(thread::current().id()).unwrap();
        }
    }

    // The second is too many for the timer thread even to flag.
    for children in [1, scaled(10_000)] {
        watchdog(move || {
            let (sender, droppers) = mpsc::channel();
            let opened = scope(async |s| {
                let child =
                    |_| s.launch_lazy(std::future::ready(Witness(sender.clone())).map(drop));
                let lazy = Vec::from_iter((0..children).map(child));
                // The thread is busy, so only the timer can cancel the last child.
                while lazy.iter().any(|job| job.state() == cotask::JobState::New) {
                    thread::yield_now();
                }
                assert!(is_cancelled());
                pending::<()>().await;
            });
            assert_eq!(blocking_wait(timeout(Duration::from_millis(100), opened)), Err(TimedOut));
            let here = thread::current().id();
            assert_eq!(droppers.try_iter().filter(|id| *id == here).count(), children);
        });
    }
}

#[test]
fn a_token_drops_no_child_on_the_thread_that_fires_it() {
    let (token, log) = (CancellationToken::new(), Log::default());
    let (own_token, own_log) = (token.clone(), log.clone());
    let opened = scope(|s| async move {
        let _lazy = s.launch_lazy(std::future::ready(own_log.on_drop("dropped")).map(drop));
        own_token.cancel();
        own_log.push("fired");
        yield_now().await;
    });
    assert_eq!(simulate(opened.with_cancellation(token)).0, Err(Cancelled));
    assert_eq!(log.entries(), ["fired", "dropped"]);
}
