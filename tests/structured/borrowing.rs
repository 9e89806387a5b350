//! Combinators that borrow, inside a future that must be `Send`.
//!
//! rustc checks that with lifetimes erased, so a careless bound on a combinator's type makes such
//! code fail to compile with "not general enough".

use std::error::Error;
use std::time::Duration;

use cotask::{
    Backoff, TaskExt, collect_all, collect_all_windowed, collect_any, collect_tuple, retry, scope,
    suspend, timeout, try_collect_all_windowed, try_collect_tuple, try_scope,
};

use crate::kit::everywhere;

async fn first_word(text: &str) -> Result<&str, Box<dyn Error + Send + Sync>> {
    Ok(text.split(' ').next().ok_or("no words")?)
}

/// Stands for `join!` and the like, whose types name the output of what they wrap.
async fn wrapped<F: Future>(future: F) -> F::Output {
    future.await
}

#[test]
fn collects_take_closures_over_borrowed_items() {
    everywhere(|_| async {
        let texts = [String::from("a b"), String::from("c d")];
        let children = || texts.iter().map(|text| first_word(text));
        assert_eq!(wrapped(collect_all(children())).await.len(), 2);
        assert_eq!(wrapped(collect_all_windowed(children(), 1)).await.len(), 2);
        assert_eq!(wrapped(try_collect_all_windowed(children(), 1)).await.unwrap(), ["a", "c"]);
        assert_eq!(wrapped(collect_any(children())).await.1.unwrap(), "a");

        let pair = || (first_word(&texts[0]), first_word(&texts[1]));
        assert_eq!(wrapped(collect_tuple(pair())).await.1.unwrap(), "c");
        assert_eq!(wrapped(try_collect_tuple(pair())).await.unwrap(), ("a", "c"));
    });
}

#[test]
fn the_bodies_of_scopes_and_the_rest_may_borrow() {
    everywhere(|_| async {
        let text = &String::from("a b");
        assert_eq!(wrapped(scope(|_| first_word(text))).await.unwrap(), "a");
        assert_eq!(wrapped(try_scope(|_| first_word(text))).await.unwrap(), "a");
        assert!(wrapped(timeout(Duration::MAX, first_word(text))).await.is_ok());
        assert!(wrapped(first_word(text).cancel_on(std::future::pending::<()>())).await.is_ok());
        let retried = retry(Backoff::immediate(1), || first_word(text));
        assert_eq!(wrapped(retried.when(|error| error.source().is_some())).await.unwrap(), "a");
        assert_eq!(wrapped(suspend(|promise| promise.set_value(text.len()).unwrap())).await, 3);
    });
}
