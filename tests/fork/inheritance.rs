//! What a child has of its parent, on a thief.

use cotask::{
    AsyncBacktrace, CancellationToken, TaskContext, TaskExt, async_backtrace, current_executor,
    is_cancelled, task, yield_now,
};

use crate::fixtures::{apart, on_pool, pool};
use crate::support::watchdog;

fn number() -> Option<u32> {
    TaskContext::current().get::<u32>().as_deref().copied()
}

#[test]
fn a_thief_has_the_executor() {
    watchdog(|| {
        let pool = pool(2);
        let (_, executor) = pool.block_on(apart(async {}, async { current_executor() }));
        assert_eq!(executor, Some(pool.executor()));
    });
}

#[test]
fn a_thief_has_the_context_for_as_long_as_it_runs_the_child() {
    on_pool(2, async {
        let child = || async {
            let before = number();
            yield_now().await;
            (before, number())
        };
        let (_, seen) = apart(child(), child()).with_value(7_u32).await;
        assert_eq!(seen, (Some(7), Some(7)));
        assert_eq!(apart(child(), child()).await, ((None, None), (None, None)));
    });
}

#[test]
fn an_owner_that_helps_takes_the_context_of_its_thief_and_gets_its_own_back() {
    let outer = async {
        let inner = apart(async {}, async { number() }).with_value(2_u32);
        (apart(async {}, inner).await.1.1, number())
    };
    assert_eq!(on_pool(2, outer.with_value(1_u32)), (Some(2), Some(1)));
}

#[test]
fn a_thief_sees_a_cancellation() {
    on_pool(2, async {
        let (token, mut seen) = (CancellationToken::new(), Vec::new());
        let child = async {
            seen.push(is_cancelled());
            token.cancel();
            seen.push(is_cancelled());
        };
        _ = apart(async {}, child).with_cancellation(token.clone()).await;
        assert_eq!(seen, [false, true]);
    });
}

#[test]
fn a_backtrace_on_a_thief_is_that_on_the_owner() {
    #[task]
    async fn leaf() -> AsyncBacktrace {
        async_backtrace()
    }

    #[task]
    async fn parent() -> (AsyncBacktrace, AsyncBacktrace) {
        apart(leaf(), leaf()).await
    }

    let (owners, thiefs) = on_pool(2, parent());
    let names = Vec::from_iter(thiefs.functions());
    assert!(names[0].contains("leaf") && names[1].contains("parent"), "{thiefs}");
    assert_eq!(owners.to_string(), thiefs.to_string());
}

#[cfg(feature = "tracing")]
#[test]
fn a_thief_is_in_the_span() {
    use cotask::fork_join;
    use tracing::{Instrument, Span, info_span};

    tracing::subscriber::set_global_default(tracing_subscriber::Registry::default()).unwrap();
    let name = || async { Span::current().metadata().map(|span| span.name()) };
    on_pool(2, async move {
        let names = apart(name(), name()).instrument(info_span!("request")).await;
        assert_eq!(names, (Some("request"), Some("request")));
        assert_eq!(apart(name(), name()).await, (None, None));
        let nested = apart(name(), name()).instrument(info_span!("nested"));
        assert_eq!(fork_join(nested, name()).await, ((Some("nested"), Some("nested")), None));
    });
}
