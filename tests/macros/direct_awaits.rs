//! Which awaits `#[task]` vouches for. The trampoline has checks of its own, which would hide a
//! mistake here, so a stand-in for the library takes note instead.
#![allow(unused_imports, reason = "the stand-in is a local macro, so its expansion is linted")]

use std::future::{Ready, ready};

use cotask::{blocking_wait, task};
use macro_rules_attribute::apply;

macro_rules! noting_task_block {
    ($($input:tt)*) => {
        cotask::__private::expand_task_block!(unsafe noting, $($input)*)
    };
}

mod noting {
    pub use cotask::{Task, task};
    pub(crate) use noting_task_block as task_block;

    pub mod __private {
        use std::future::{Ready, ready};

        pub struct Operand<F>(pub F);
        pub struct DirectAwait;

        impl DirectAwait {
            pub fn new() -> Self {
                Self
            }
        }

        pub trait AnyOperand: Sized {
            fn direct(self, _: DirectAwait) -> Ready<bool> {
                ready(true)
            }
        }

        impl<F> AnyOperand for Operand<F> {}
    }
}

/// Gives `true` only if the await was vouched for.
fn is_direct() -> Ready<bool> {
    ready(false)
}

#[test]
fn awaits_in_the_body_itself_are_direct() {
    #[task(crate = noting)]
    #[inline]
    async fn body() -> [bool; 3] {
        #[cfg(test)]
        let conditional = is_direct().await;
        let nested = if is_direct().await { Some(is_direct().await) } else { None };
        [conditional, nested == Some(true), is_direct().await]
    }

    assert_eq!(blocking_wait(body()), [true; 3]);
}

#[test]
fn awaits_that_could_belong_to_another_future_are_not() {
    type Boxed = std::pin::Pin<Box<dyn Future<Output = bool> + Send>>;

    #[task(crate = noting)]
    async fn futures() -> (Vec<Boxed>, [bool; 2]) {
        async fn item() -> bool {
            is_direct().await
        }
        let closure = async || is_direct().await;
        let block = async { is_direct().await };
        #[cfg_attr(test, allow(unused))]
        let under_attribute = is_direct().await;
        let in_macro = vec![is_direct().await].remove(0);
        let futures: [Boxed; 3] =
            [Box::pin(item()), Box::pin(async move { closure().await }), Box::pin(block)];
        (futures.into(), [under_attribute, in_macro])
    }

    let (futures, awaited) = blocking_wait(futures());
    assert_eq!(futures.into_iter().map(blocking_wait).collect::<Vec<_>>(), [false; 3]);
    assert_eq!(awaited, [false; 2]);
}

#[test]
fn nor_are_those_that_a_later_attribute_moves() {
    macro_rules! run_apart {
        ($(#[$attribute:meta])* async fn $name:ident() -> bool $body:block) => {
            $(#[$attribute])*
            async fn $name() -> bool {
                blocking_wait(async { $body })
            }
        };
    }
    #[task(crate = noting)]
    #[apply(run_apart!)]
    async fn moved() -> bool {
        is_direct().await
    }

    assert!(!blocking_wait(moved()));
}

#[test]
fn an_attribute_that_runs_last_under_the_name_of_a_tool_finds_nothing_marked() {
    mod rustfmt {
        pub use macro_rules_attribute::apply as skip;
    }
    macro_rules! keep_as_text {
        ($($item:tt)*) => {
            const EXPANSION: &str = stringify!($($item)*);
        };
    }
    #[task(__deferred)]
    #[rustfmt::skip(keep_as_text!)]
    async fn seen() -> bool {
        is_direct().await
    }

    assert!(EXPANSION.contains("is_direct") && !EXPANSION.contains("unsafe"), "{EXPANSION}");
}

#[test]
fn an_attribute_that_moves_nothing_leaves_them_direct() {
    #[task(crate = noting)]
    #[rustfmt::skip]
    #[cfg_attr(test, inline)]
    async fn body() -> bool { is_direct().await }

    assert!(blocking_wait(body()));
}
