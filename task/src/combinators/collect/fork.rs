//! Collects whose children are polled in parallel.

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use pin_project_lite::pin_project;

use super::child::Child;
use super::collector::Collector;
use super::decisive::{Fallible, expect_all, never};
use super::mode::Parallel;
use super::pinned::each;
use super::round::IsDecisive;
use super::tuple::{Element, OneOf2, transposed};
use super::whole::Whole;

/// Runs two futures in parallel, and gives both values. They may borrow.
///
/// `first` starts on the calling thread. If the current executor is a `CpuThreadPool`, a worker that
/// is or falls idle takes `second`; otherwise that follows in place. A fork that nobody steals costs
/// about as much as three awaits, so recursion seldom needs a cut-off.
///
/// In all else it is a [`collect_tuple`](crate::collect_tuple): the children may suspend, only those
/// that are woken are polled again, and none runs between two polls of the fork. They have the
/// caller's executor, context, span and cancellation, but not its thread-locals.
///
/// ```
/// use cotask::{CpuThreadPool, fork_join, task};
///
/// #[task]
/// async fn double(items: &mut [u64]) {
///     if let [item] = items {
///         *item *= 2;
///     } else if !items.is_empty() {
///         let (left, right) = items.split_at_mut(items.len() / 2);
///         fork_join(double(left), double(right)).await;
///     }
/// }
///
/// let mut items = [1, 2, 3];
/// CpuThreadPool::new(2).block_on(double(&mut items));
/// assert_eq!(items, [2, 4, 6]);
/// ```
///
/// # Panics
///
/// The first panic cancels the other child, and is rethrown when that has ended. A later one goes to
/// the [failure hook](crate::set_failure_hook).
#[inline(always)]
pub fn fork_join<A, B>(first: A, second: B) -> ForkJoin<A::IntoFuture, B::IntoFuture>
where
    A: IntoFuture<IntoFuture: Send, Output: Send>,
    B: IntoFuture<IntoFuture: Send, Output: Send>,
{
    let first = Child::new(OneOf2::A { element: first.into_future() });
    let second = Child::new(OneOf2::B { element: second.into_future() });
    ForkJoin { children: [first, second], collector: Collector::default() }
}

/// [`fork_join`] for children that give `Result`s. The first `Err` cancels the other child, and is
/// given when that has ended.
///
/// ```
/// use cotask::{CpuThreadPool, try_fork_join};
///
/// let parse = |text: &'static str| async move { text.parse::<u8>() };
/// let pool = CpuThreadPool::new(2);
/// assert_eq!(pool.block_on(try_fork_join(parse("1"), parse("2"))), Ok((1, 2)));
/// assert!(pool.block_on(try_fork_join(parse("1"), parse("x"))).is_err());
/// ```
///
/// # Panics
///
/// As for [`fork_join`].
#[inline(always)]
pub fn try_fork_join<A, B, T, U, E>(
    first: A,
    second: B,
) -> TryForkJoin<A::IntoFuture, B::IntoFuture, T, U, E>
where
    A: IntoFuture<IntoFuture: Send, Output = Result<T, E>>,
    B: IntoFuture<IntoFuture: Send, Output = Result<U, E>>,
    T: Send,
    U: Send,
    E: Send,
{
    TryForkJoin { fork: fork_join(first, second), fallible: transposed() }
}

/// [`fork_join`] for any number of children. It gives their values in order.
///
/// The iterator is read now. An idle worker takes half of the children that are still waiting, so a
/// long input needs no chunks.
///
/// ```
/// use cotask::{CpuThreadPool, fork_all};
///
/// let words = ["fork", "and", "join"].map(String::from);
/// let lengths = fork_all(words.iter().map(|word| async move { word.len() }));
/// assert_eq!(CpuThreadPool::new(2).block_on(lengths), [4, 3, 4]);
/// ```
///
/// # Panics
///
/// As for [`fork_join`].
#[inline]
pub fn fork_all<F>(children: impl IntoIterator<Item = F>) -> ForkAll<F::IntoFuture>
where
    F: IntoFuture<IntoFuture: Send, Output: Send>,
{
    ForkAll(Whole::new(children))
}

/// [`fork_all`] for children that give `Result`s. The first `Err` cancels the others, and is given
/// when they have ended. It is the first in time, which need not be the first in order.
///
/// # Panics
///
/// As for [`fork_join`].
#[inline]
pub fn try_fork_all<F, T, E>(
    children: impl IntoIterator<Item = F>,
) -> TryForkAll<F::IntoFuture, T, E>
where
    F: IntoFuture<IntoFuture: Send, Output = Result<T, E>>,
    T: Send,
    E: Send,
{
    TryForkAll(Whole::new(children), Fallible::RESULT)
}

/// [`fork_all`] with no `Vec`: it folds the values in order, from `identity()`, when all are there.
///
/// `combine` should be associative, and leave a value as it is when the other is `identity()`. It
/// runs where the fork is awaited, so heavy work belongs in the children.
///
/// ```
/// use cotask::{CpuThreadPool, fork_reduce};
///
/// let squares = (1..=100_u64).map(|n| async move { n * n });
/// let sum = fork_reduce(squares, || 0, |left, right| left + right);
/// assert_eq!(CpuThreadPool::new(2).block_on(sum), 338_350);
/// ```
///
/// # Panics
///
/// As for [`fork_join`].
#[inline(always)]
pub fn fork_reduce<F, T, I, C>(
    children: impl IntoIterator<Item = F>,
    identity: I,
    combine: C,
) -> ForkReduce<F::IntoFuture, I, C>
where
    F: IntoFuture<IntoFuture: Send, Output = T>,
    T: Send,
    I: Fn() -> T,
    C: Fn(T, T) -> T,
{
    let fold = |children: &mut Whole<_>, identity: &I, combine: &C| {
        children.outputs().fold(identity(), combine)
    };
    ForkReduce { children: Whole::new(children), identity, combine, fold }
}

pin_project! {
    /// The future of [`fork_join`]. Dropping it drops the children, which are then not running.
    #[must_use = "futures do nothing unless awaited"]
    pub struct ForkJoin<A: Future, B: Future> {
        #[pin]
        children: [Child<OneOf2<A, B>>; 2],
        collector: Collector,
    }
}

pin_project! {
    /// The future of [`try_fork_join`]. Dropping it drops the children, which are then not running.
    #[must_use = "futures do nothing unless awaited"]
    pub struct TryForkJoin<A: Future, B: Future, T, U, E> {
        #[pin]
        fork: ForkJoin<A, B>,
        fallible: Fallible<Either<A, B>, OneOf2<T, U>, E>,
    }
}

/// The future of [`fork_all`]. Dropping it drops the children, which are then not running.
#[must_use = "futures do nothing unless awaited"]
pub struct ForkAll<F: Future>(Whole<F>);

/// The future of [`try_fork_all`]. Dropping it drops the children, which are then not running.
#[must_use = "futures do nothing unless awaited"]
pub struct TryForkAll<F: Future, T, E>(Whole<F>, Fallible<F::Output, T, E>);

pin_project! {
    /// The future of [`fork_reduce`]. Dropping it drops the children, which are then not running.
    #[must_use = "futures do nothing unless awaited"]
    pub struct ForkReduce<F: Future, I, C> {
        children: Whole<F>,
        identity: I,
        combine: C,
        // In place of bounds on `I` and `C`, for the reason that `Fallible` gives.
        fold: fn(&mut Whole<F>, &I, &C) -> F::Output,
    }
}

type Either<A, B> = OneOf2<<A as Future>::Output, <B as Future>::Output>;

impl<A: Future<Output: Send> + Send, B: Future<Output: Send> + Send> ForkJoin<A, B> {
    /// Gives both outputs, or else the decisive one.
    #[inline(always)]
    fn poll_by(
        self: Pin<&mut Self>,
        waker: &Waker,
        is_decisive: impl IsDecisive<Either<A, B>>,
    ) -> Poll<Result<impl Iterator<Item = Either<A, B>>, Either<A, B>>> {
        let mut this = self.project();
        let polled = this.collector.poll::<Parallel, _>(this.children.as_mut(), waker, is_decisive);
        polled
            .map_ok(|()| each(this.children).map(Child::expect_output))
            .map_err(|(_, output)| output)
    }
}

impl<A: Future<Output: Send> + Send, B: Future<Output: Send> + Send> Future for ForkJoin<A, B> {
    type Output = (A::Output, B::Output);

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.poll_by(cx.waker(), never).map(|ended| OneOf2::assemble(expect_all(ended)))
    }
}

impl<A, B, T, U, E> Future for TryForkJoin<A, B, T, U, E>
where
    A: Future<Output: Send> + Send,
    B: Future<Output: Send> + Send,
{
    type Output = Result<(T, U), E>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let fallible = this.fallible;
        this.fork.poll_by(cx.waker(), fallible.is_decisive()).map(|ended| match ended {
            Ok(outputs) => Ok(OneOf2::assemble(outputs.map(|output| fallible.expect_ok(output)))),
            Err(output) => Err(fallible.expect_err(output)),
        })
    }
}

impl<F: Future<Output: Send> + Send> Future for ForkAll<F> {
    type Output = Vec<F::Output>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll::<Parallel>(cx.waker(), never).map(|ended| expect_all(ended).collect())
    }
}

impl<F: Future<Output: Send> + Send, T, E> Future for TryForkAll<F, T, E> {
    type Output = Result<Vec<T>, E>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self(children, fallible) = &mut *self;
        children.poll::<Parallel>(cx.waker(), fallible.is_decisive()).map(|ended| match ended {
            Ok(outputs) => Ok(outputs.map(|output| fallible.expect_ok(output)).collect()),
            Err((_, output)) => Err(fallible.expect_err(output)),
        })
    }
}

impl<F: Future<Output: Send> + Send, I, C> Future for ForkReduce<F, I, C> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        _ = expect_all(ready!(this.children.poll::<Parallel>(cx.waker(), never)));
        Poll::Ready((this.fold)(this.children, this.identity, this.combine))
    }
}

opaque_debug! {
    ForkJoin[A, B] where (A: Future, B: Future);
    TryForkJoin[A, B, T, U, E] where (A: Future, B: Future);
    ForkAll[F] where (F: Future);
    TryForkAll[F, T, E] where (F: Future);
    ForkReduce[F, I, C] where (F: Future);
}
