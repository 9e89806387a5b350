//! Other attributes on a `#[task]` function, its arguments and its statements.

use cotask::{Task, blocking_wait, task, yield_now};
use tracing::subscriber::with_default;
use tracing::{Span, instrument};

/// Each `expect` fails the lint run unless it reaches the code that it is about.
#[test]
fn lint_levels_and_conditions_keep_their_meaning() {
    /// Documented.
    #[inline]
    #[task]
    #[expect(non_snake_case, clippy::mixed_attributes_style)]
    #[cfg_attr(test, rustfmt::skip)]
    async fn Sum(
        #[cfg(not(test))] absent: String,
        #[expect(unused_variables)] first: String,
        #[cfg(not(test))] (also, absent): (String, String),
        #[cfg(test)] present: Vec<u8>,
        #[expect(unused_variables)] number: u8,
    ) -> u8 {
        #![expect(unused_mut)]
        #[cfg(not(test))]
        absent().await;
        let mut one = Task::ready(1).await;
        present[0] + one
    }

    assert_eq!(blocking_wait(Sum(String::new(), vec![2], 0)), 3);
}

#[test]
fn another_macro_sees_the_async_fn_in_either_order() {
    async fn span_after_suspending() -> Option<&'static str> {
        yield_now().await;
        Some(Span::current().metadata()?.name())
    }
    #[instrument]
    #[task]
    async fn above(text: &str) -> Option<&'static str> {
        span_after_suspending().await
    }
    #[task(scoped)]
    #[instrument(skip_all)]
    async fn below(_text: impl AsRef<str>) -> Option<&'static str> {
        span_after_suspending().await
    }

    with_default(tracing_subscriber::registry(), || {
        assert_eq!(blocking_wait(above("text")), Some("above"));
        assert_eq!(blocking_wait(below(String::new().as_str())), Some("below"));
    });
}

#[test]
fn the_library_may_be_named_by_a_path() {
    mod framework {
        pub use cotask as tasks;
    }
    #[task(crate = framework::tasks)]
    async fn one() -> u8 {
        Task::ready(1).await
    }

    assert_eq!(blocking_wait(one()), 1);
}
