//! `#[instrument]` on a `#[task]` function.

use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use cotask::{ManualExecutor, TaskExt, blocking_wait, task, yield_now};
use tracing::span::Id;
use tracing::subscriber::with_default;
use tracing::{Event, Subscriber, instrument};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::spans::{span_depth, span_name, subscribe, times_closed};
use crate::support::{scaled, small_stack, watchdog};

/// Counts how often spans are entered, and notes the span of each event.
#[derive(Clone, Default)]
struct Observer {
    entries: Arc<AtomicUsize>,
    events: Arc<Mutex<Vec<&'static str>>>,
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Observer {
    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        self.entries.fetch_add(1, Relaxed);
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        self.events.lock().unwrap().push(context.event_span(event).unwrap().name());
    }
}

fn observe(test: impl FnOnce() + Send + 'static) -> Observer {
    // Callsites cache their interest, which must not depend on the tests that are running.
    subscribe();
    let observer = Observer::default();
    let subscriber = Registry::default().with(observer.clone());
    small_stack(|| with_default(subscriber, test));
    observer
}

/// Defines a test of a function with these attributes, which suspends at every level.
macro_rules! wakes_are_direct {
    ($test:ident, $(#[$attribute:meta])+) => {
        #[test]
        fn $test() {
            $(#[$attribute])+
            async fn descend(step: &usize, levels: usize) -> Result<usize, String> {
                yield_now().await;
                let depth = if levels > 1 { descend(step, levels - step).await? } else { span_depth() };
                assert_eq!(span_name(), "descend");
                Ok(depth)
            }

            let levels = scaled(3000);
            let observer = observe(move || assert_eq!(blocking_wait(descend(&1, levels)), Ok(levels)));
            // A wake that passed through every level would enter each span thousands of times.
            assert!(observer.entries.load(Relaxed) < 10 * levels);
        }
    };
}

wakes_are_direct!(beneath_task, #[task] #[instrument]);
wakes_are_direct!(above_task, #[instrument(skip_all, fields(levels))] #[task]);
wakes_are_direct!(on_a_local_task, #[task(?Send)] #[tracing::instrument]);
wakes_are_direct!(with_err, #[task] #[instrument(err)]);
wakes_are_direct!(with_ret, #[task] #[instrument(ret)]);
wakes_are_direct!(with_both, #[instrument(ret, err)] #[task]);

#[test]
fn with_no_subscriber_it_takes_only_frames() {
    #[task]
    #[instrument]
    async fn count(levels: usize) -> usize {
        yield_now().await;
        if levels == 0 { 0 } else { 1 + count(levels - 1).await }
    }

    let levels = scaled(200_000);
    let run = move || blocking_wait(count(levels));
    let counted = small_stack(move || with_default(tracing::subscriber::NoSubscriber::new(), run));
    assert_eq!(counted, levels);
}

#[test]
fn ret_and_err_report_in_the_span() {
    #[task(?Send)]
    #[instrument(ret, err)]
    async fn check(value: Rc<u8>) -> Result<u8, &'static str> {
        yield_now().await;
        value.checked_sub(1).ok_or("too small")
    }

    let observer = observe(|| {
        assert_eq!([0, 1].map(|n| blocking_wait(check(Rc::new(n)))), [Err("too small"), Ok(0)]);
    });
    assert_eq!(*observer.events.lock().unwrap(), ["check"; 2]);
}

#[test]
fn locals_are_dropped_in_their_spans() {
    struct InSpan(usize);

    impl Drop for InSpan {
        fn drop(&mut self) {
            tracing::info!(level = self.0);
        }
    }

    #[task]
    #[instrument]
    async fn wait(levels: usize) {
        let _local = InSpan(levels);
        if levels > 1 { wait(levels - 1).await } else { std::future::pending().await }
    }

    let observer = observe(|| assert!(blocking_wait(wait(500).cancel_on(yield_now())).is_err()));
    assert_eq!(*observer.events.lock().unwrap(), ["wait"; 500]);
}

#[test]
fn spans_close_when_a_task_that_the_leaf_started_outlives_them() {
    #[task]
    #[instrument(skip_all)]
    async fn start_beneath(levels: usize, executor: &ManualExecutor) {
        match levels {
            1 => drop(executor.spawn(async {})),
            _ => start_beneath(levels - 1, executor).await,
        }
    }

    subscribe();
    watchdog(|| {
        let (levels, executor) = (scaled(50_000), ManualExecutor::new());
        blocking_wait(start_beneath(levels, &executor));
        assert_eq!(times_closed("start_beneath"), 0);
        executor.drain();
        assert_eq!(times_closed("start_beneath"), levels);
    });
}
