//! Collects over iterators.

use std::convert::identity;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::vec;

use super::decisive::{Fallible, expect_all, never};
use super::mode::InPlace;
use super::whole::Whole;
use super::windowed::{Source, Windowed};

/// Runs all of `children` at once, and gives their values in order.
///
/// The iterator is read now. When the result is awaited the children start in order, in place, and
/// only those that are woken are polled again. They may borrow. To run them in parallel, use
/// [`fork_all`](crate::fork_all), or give each a [`schedule_on`](crate::Task::schedule_on).
///
/// If the caller is cancelled, no more children start, and the others end each on its own. The
/// values are given only if every child has one.
///
/// ```
/// use cotask::{CpuThreadPool, Task, blocking_wait, collect_all};
///
/// let pool = CpuThreadPool::new(2);
/// let squares = (1..=3).map(|n| Task::new(async move { n * n }).schedule_on(&pool));
/// assert_eq!(blocking_wait(collect_all(squares)), [1, 4, 9]);
/// ```
///
/// # Panics
///
/// The first panic cancels the other children, and is rethrown when they have ended. Later ones go
/// to the [failure hook](crate::set_failure_hook).
pub fn collect_all<F: IntoFuture>(
    children: impl IntoIterator<Item = F>,
) -> CollectAll<vec::IntoIter<F>, F::IntoFuture> {
    CollectAll(Source::Whole(Whole::new(children)))
}

/// [`collect_all`] with at most `window` children under way. The iterator is read as they end, and
/// no further after a panic.
///
/// # Panics
///
/// If `window` is 0. When awaited, as for [`collect_all`].
#[track_caller]
pub fn collect_all_windowed<I, F>(
    children: I,
    window: usize,
) -> CollectAll<I::IntoIter, F::IntoFuture>
where
    I: IntoIterator<Item = F>,
    F: IntoFuture,
{
    CollectAll(Source::Windowed(Windowed::new(children.into_iter(), checked(window))))
}

/// [`collect_all`] for children that give `Result`s. The first `Err` cancels the others, and is
/// given when they have ended.
///
/// ```
/// use cotask::{blocking_wait, try_collect_all};
///
/// let parse = |text: &'static str| async move { text.parse::<u8>() };
/// assert_eq!(blocking_wait(try_collect_all(["1", "2"].map(parse))), Ok(vec![1, 2]));
/// assert!(blocking_wait(try_collect_all(["1", "x"].map(parse))).is_err());
/// ```
///
/// # Panics
///
/// As for [`collect_all`].
pub fn try_collect_all<F, T, E>(
    children: impl IntoIterator<Item = F>,
) -> TryCollectAll<vec::IntoIter<F>, F::IntoFuture, T, E>
where
    F: IntoFuture<Output = Result<T, E>>,
{
    TryCollectAll(Source::Whole(Whole::new(children)), Fallible::RESULT)
}

/// [`try_collect_all`] with at most `window` children under way. The iterator is read as they end,
/// and no further after an `Err` or a panic.
///
/// # Panics
///
/// If `window` is 0. When awaited, as for [`collect_all`].
#[track_caller]
pub fn try_collect_all_windowed<I, F, T, E>(
    children: I,
    window: usize,
) -> TryCollectAll<I::IntoIter, F::IntoFuture, T, E>
where
    I: IntoIterator<Item = F>,
    F: IntoFuture<Output = Result<T, E>>,
{
    TryCollectAll(
        Source::Windowed(Windowed::new(children.into_iter(), checked(window))),
        Fallible::RESULT,
    )
}

/// Runs `children` as [`collect_all`] does, and gives the position and value of the first to end.
/// The others are cancelled, and have ended too by then.
///
/// ```
/// use std::time::Duration;
/// use cotask::{blocking_wait, collect_any, sleep};
///
/// let mirrors = [60_000, 1].map(|millis| sleep(Duration::from_millis(millis)));
/// assert_eq!(blocking_wait(collect_any(mirrors)), (1, ()));
/// ```
///
/// # Panics
///
/// If there are no children. When awaited, if the first to end does so with a panic.
#[track_caller]
pub fn collect_any<F: IntoFuture>(
    children: impl IntoIterator<Item = F>,
) -> CollectAny<vec::IntoIter<F>, F::IntoFuture> {
    let mut children = Whole::new(children);
    assert!(!children.is_empty(), "`collect_any` needs at least one child, or it could never end");
    CollectAny(children, PhantomData)
}

#[track_caller]
fn checked(window: usize) -> usize {
    assert!(window > 0, "a collect needs a window of at least 1, or it could never start a child");
    window
}

/// The future of [`collect_all`] and [`collect_all_windowed`]. Dropping it drops the children.
#[must_use = "futures do nothing unless awaited"]
pub struct CollectAll<I, F: Future>(Source<I, F>);

/// The future of [`try_collect_all`] and [`try_collect_all_windowed`]. Dropping it drops the
/// children.
#[must_use = "futures do nothing unless awaited"]
pub struct TryCollectAll<I, F: Future, T, E>(Source<I, F>, Fallible<F::Output, T, E>);

/// The future of [`collect_any`]. Dropping it drops the children.
#[must_use = "futures do nothing unless awaited"]
pub struct CollectAny<I, F: Future>(Whole<F>, PhantomData<fn() -> I>);

impl<I, F: Future> Future for CollectAll<I, F> {
    type Output = Vec<F::Output>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll(cx.waker(), never, identity).map(expect_all)
    }
}

impl<I, F: Future, T, E> Future for TryCollectAll<I, F, T, E> {
    type Output = Result<Vec<T>, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self(children, fallible) = &mut *self;
        let polled =
            children.poll(cx.waker(), fallible.is_decisive(), |output| fallible.expect_ok(output));
        polled.map_err(|output| fallible.expect_err(output))
    }
}

impl<I, F: Future> Future for CollectAny<I, F> {
    type Output = (usize, F::Output);

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let polled = self.0.poll::<InPlace>(cx.waker(), |_: &F::Output| true);
        polled.map(|ended| ended.err().expect("the first child to end wins"))
    }
}

opaque_debug! {
    CollectAll[I, F] where (F: Future);
    TryCollectAll[I, F, T, E] where (F: Future);
    CollectAny[I, F] where (F: Future);
}
