//! What each form gives, and what its children may borrow.

use std::error::Error;
use std::future::{Ready, ready};

use cotask::{
    Task, fork_all, fork_join, fork_reduce, task, try_fork_all, try_fork_join, yield_now,
};

use crate::fixtures::{everywhere, in_place, this_thread};
use crate::support::scaled;
use crate::support::tally::Journal;

type AnyError = Box<dyn Error + Send + Sync>;

/// Gives `n`, for some after a suspension.
async fn echo(n: usize) -> usize {
    if n % 7 == 3 {
        yield_now().await;
    }
    n
}

#[test]
fn a_pair_keeps_its_order_and_its_types() {
    everywhere(|| async {
        assert_eq!(fork_join(echo(3), async { "two" }).await, (3, "two"));
        assert_eq!(try_fork_join(ready(Ok::<_, ()>(1)), ready(Ok('b'))).await, Ok((1, 'b')));
    });
}

#[test]
fn any_number_of_children_keep_their_order() {
    everywhere(|| async {
        for count in [0, 1, 2, 3, 100, scaled(10_000)] {
            let expected = Vec::from_iter(0..count);
            assert_eq!(fork_all((0..count).map(echo)).await, expected);
            let fallible = (0..count).map(|n| async move { Ok::<_, ()>(echo(n).await) });
            assert_eq!(try_fork_all(fallible).await.unwrap(), expected);
            let lists = (0..count).map(|n| async move { vec![echo(n).await] });
            let append = |mut left: Vec<_>, right| {
                left.extend(right);
                left
            };
            assert_eq!(fork_reduce(lists, Vec::new, append).await, expected);
        }
    });
}

#[test]
fn an_iterator_need_not_know_its_length() {
    everywhere(|| async {
        let numbers = || std::iter::successors(Some(0), |n| (*n < 999).then_some(n + 1));
        assert_eq!(fork_all(numbers().map(echo)).await, Vec::from_iter(numbers()));
    });
}

#[test]
fn an_error_is_given_from_any_place() {
    everywhere(|| async {
        let unless = |bad, n| -> Ready<Result<usize, usize>> {
            ready(if n == bad { Err(n) } else { Ok(n) })
        };
        for bad in [0, 1] {
            assert_eq!(try_fork_join(unless(bad, 0), unless(bad, 1)).await, Err(bad));
        }
        for bad in [0, 500, 999] {
            assert_eq!(try_fork_all((0..1000).map(|n| unless(bad, n))).await, Err(bad));
        }
    });
}

#[test]
fn off_a_pool_children_start_in_order_on_the_calling_thread() {
    in_place(|| async {
        let (starts, parent) = (Journal::new(), this_thread());
        let starts = &starts;
        // Long enough for a thief to come, if one could.
        let child = |n| async move {
            starts.note((n, this_thread()));
            std::thread::yield_now();
        };
        fork_all((0..200).map(child)).await;
        assert_eq!(starts.entries(), Vec::from_iter((0..200).map(|n| (n, parent))));
    });
}

#[test]
fn a_recursion_sorts_a_borrowed_slice() {
    #[task]
    async fn sort(items: &mut [u32]) {
        if items.len() > 1 {
            let (left, _, right) = items.select_nth_unstable(items.len() / 2);
            fork_join(sort(left), sort(right)).await;
        }
    }

    everywhere(|| async {
        let mut items = Vec::from_iter(0..scaled(5000) as u32);
        fastrand::Rng::with_seed(1).shuffle(&mut items);
        sort(&mut items).await;
        assert!(items.iter().copied().eq(0..scaled(5000) as u32));
    });
}

async fn first_word(line: &str) -> &str {
    line.split(' ').next().unwrap()
}

async fn number(text: &str) -> Result<u32, AnyError> {
    Ok(text.parse()?)
}

/// Each form, with borrowed outputs, boxed errors and closures, in a body that must be `Send`.
macro_rules! borrow_in_each_form {
    ($lines:ident) => {{
        let pair = fork_join(first_word(&$lines[0]), first_word(&$lines[1])).await;
        assert_eq!(pair, ("1", "22"));
        let words = fork_all($lines.iter().map(|line| first_word(line))).await;
        assert_eq!(try_fork_join(number(words[0]), number(words[1])).await.unwrap(), (1, 22));
        assert_eq!(try_fork_all(words.iter().map(|word| number(word))).await.unwrap(), [1, 22]);
        assert!(try_fork_all($lines.iter().map(|line| number(line))).await.is_err());
        let whole = $lines.iter().map(|line| async move { Ok::<&str, AnyError>(line) });
        assert_eq!(try_fork_all(whole).await.unwrap(), ["1 a", "22 b"]);
        let words = $lines.iter().map(|line| first_word(line));
        assert_eq!(fork_reduce(words, || "", |left, right| left.max(right)).await, "22");
    }};
}

#[test]
fn send_is_inferred_in_an_async_block() {
    everywhere(|| {
        Task::new(async {
            let lines = ["1 a", "22 b"].map(String::from);
            borrow_in_each_form!(lines);
        })
    });
}

#[test]
fn send_is_inferred_in_a_task() {
    #[task]
    async fn borrow(lines: &[String]) {
        borrow_in_each_form!(lines);
    }

    everywhere(|| async { borrow(&["1 a", "22 b"].map(String::from)).await });
}
