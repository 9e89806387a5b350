//! The current `tracing` span follows a task.

use std::future::pending;
use std::sync::{Mutex, Once};

use cotask::{
    ManualExecutor, SerialExecutor, Task, TaskExt, blocking_wait, collect_all, scope, sleep,
    timeout, yield_now,
};
use futures::channel::oneshot;
use tracing::span::Id;
use tracing::{Instrument, Span, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::support::chains::{self, TRAMPOLINED_DEPTH};
use crate::support::{scaled, scaled_nesting, small_stack, watchdog};
use crate::{MOMENT, pool};

static CLOSED: Mutex<Vec<&str>> = Mutex::new(Vec::new());

struct NoteClosing;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for NoteClosing {
    fn on_close(&self, id: Id, context: Context<'_, S>) {
        CLOSED.lock().unwrap().push(context.span(&id).unwrap().name());
    }
}

pub fn times_closed(name: &str) -> usize {
    CLOSED.lock().unwrap().iter().filter(|&&closed| closed == name).count()
}

pub fn subscribe() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        tracing::subscriber::set_global_default(Registry::default().with(NoteClosing)).unwrap();
    });
}

pub fn span_name() -> &'static str {
    Span::current().metadata().map_or("none", |span| span.name())
}

/// The current span and its ancestors, counted.
pub fn span_depth() -> usize {
    let depth = Span::current().with_subscriber(|(id, subscriber)| {
        subscriber.downcast_ref::<Registry>().unwrap().span(id).unwrap().scope().count()
    });
    depth.unwrap_or(0)
}

/// The name of the current span, which must be the same after a suspension.
fn probe() -> Task<&'static str> {
    Task::new(async {
        let before = span_name();
        sleep(MOMENT).await;
        assert_eq!(span_name(), before);
        before
    })
}

/// Awaits `leaf` beneath so many tasks.
fn beneath<T: Send + 'static>(levels: usize, leaf: Task<T>) -> Task<T> {
    match levels {
        0 => leaf,
        _ => Task::new(async move { beneath(levels - 1, leaf).await }),
    }
}

fn in_request<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    subscribe();
    small_stack(|| blocking_wait(work.instrument(info_span!("request"))))
}

#[test]
fn it_follows_hops_starts_and_launches() {
    let pool = pool();
    let seen = in_request(async move {
        let launch = || Task::new(scope(|s| s.spawn(probe())));
        [
            probe().schedule_on(&pool).await,
            probe().schedule_on(&SerialExecutor::new(&pool)).await,
            pool.spawn(probe()).await,
            pool.run(span_name).await,
            launch().await,
            launch().schedule_on(&pool).await,
            probe().shield().await,
        ]
    });
    assert_eq!(seen, ["request"; 7]);
}

#[cfg(feature = "tokio")]
#[test]
fn it_follows_a_hop_from_tokio_to_the_pool_and_back() {
    subscribe();
    crate::on_both_flavours(|| async {
        let back = probe().schedule_on(&cotask::TokioExecutor::current());
        let pool = pool();
        let there = Task::new(back).schedule_on(&pool);
        assert_eq!(there.instrument(info_span!("request")).await, "request");
        assert_eq!(tokio::spawn(probe()).await.unwrap(), "none");
    });
}

#[test]
fn it_holds_at_any_depth_wherever_it_was_opened() {
    for above in [0, 1, 100, TRAMPOLINED_DEPTH] {
        for below in [0, 1, 40, scaled(20_000)] {
            let middle = Task::new(async move {
                let inside = beneath(below, probe()).instrument(info_span!("inner")).await;
                [inside, span_name(), beneath(below, probe()).await]
            });
            let seen = in_request(chains::beneath(above, middle));
            assert_eq!(seen, ["inner", "request", "request"], "{above} above, {below} below");
        }
    }
}

#[test]
fn a_span_at_every_level_has_the_one_above_as_its_parent() {
    /// How many spans the leaf is in.
    fn nest(levels: usize) -> Task<usize> {
        Task::new(async move {
            if levels > 0 {
                return nest(levels - 1).instrument(info_span!("level")).await;
            }
            yield_now().await;
            span_depth()
        })
    }
    assert_eq!(in_request(nest(scaled(2000))), scaled(2000) + 1);
}

#[test]
fn siblings_keep_their_own_spans() {
    for depth in [0, 100] {
        let siblings = Task::new(async move {
            let spans = [info_span!("left"), info_span!("right"), Span::none()];
            collect_all(spans.map(|span| beneath(depth, probe()).instrument(span))).await
        });
        assert_eq!(in_request(beneath(depth, siblings)), ["left", "right", "request"]);
    }
}

#[test]
fn the_next_task_on_the_thread_does_not_see_it() {
    subscribe();
    let parent = ManualExecutor::new();
    for executor in [parent.executor(), SerialExecutor::new(&parent).executor()] {
        let traced = info_span!("request").in_scope(|| executor.spawn(probe()));
        let next = executor.spawn(probe());
        assert_eq!(parent.block_on(collect_all([traced, next])), ["request", "none"]);
        assert_eq!(span_name(), "none");
    }
}

#[test]
fn clean_up_runs_in_it_after_a_timeout_and_after_a_drop() {
    fn endless() -> (impl Future<Output = ()> + Send, oneshot::Receiver<&'static str>) {
        let (report, seen) = oneshot::channel();
        let work = pending().finally(async { report.send(probe().await).unwrap() });
        (work.instrument(info_span!("work")), seen)
    }
    let seen = in_request(async {
        let ((timed_out, first), (dropped, second)) = (endless(), endless());
        timeout(MOMENT, timed_out).await.unwrap_err();
        assert!(futures::poll!(Box::pin(dropped)).is_pending());
        [first.await, second.await]
    });
    assert_eq!(seen, [Ok("work"); 2]);
}

#[test]
fn it_closes_when_its_last_task_ends_though_the_handle_lives() {
    subscribe();
    watchdog(|| {
        let is_closed = || times_closed("short-lived") > 0;
        let executor = ManualExecutor::new();
        let task = info_span!("short-lived").in_scope(|| executor.spawn(sleep(MOMENT)));
        executor.drain();
        assert!(!is_closed());
        executor.advance(MOMENT);
        assert!(task.is_ready() && is_closed());
    });
}

#[test]
fn a_started_task_may_be_the_last_to_hold_thousands_of_spans() {
    fn nest(levels: usize, executor: ManualExecutor) -> Task<()> {
        Task::new(async move {
            match levels {
                0 => drop(executor.spawn(async {})),
                _ => nest(levels - 1, executor).instrument(info_span!("outlived")).await,
            }
        })
    }

    subscribe();
    small_stack(|| {
        let (levels, executor) = (scaled_nesting(20_000), ManualExecutor::new());
        blocking_wait(nest(levels, executor.clone()));
        assert_eq!(times_closed("outlived"), 0);
        executor.drain();
        assert_eq!(times_closed("outlived"), levels);
    });
}
