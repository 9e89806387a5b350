//! Collects over tuples, as collects over an enum of their elements.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::decisive::{Fallible, expect_all, never};
use super::mode::InPlace;
use super::whole::Whole;

/// [`collect_all`](crate::collect_all) for a tuple of two to eight futures, of any types.
///
/// ```
/// use cotask::{blocking_wait, collect_tuple};
///
/// assert_eq!(blocking_wait(collect_tuple((async { 1 }, async { "two" }))), (1, "two"));
/// ```
#[inline]
pub fn collect_tuple<C: FutureTuple>(children: C) -> CollectTuple<C::Child> {
    CollectTuple(Whole::new(children.into_children()))
}

/// [`try_collect_all`](crate::try_collect_all) for a tuple of two to eight futures that give
/// `Result`s with one error type.
pub fn try_collect_tuple<C>(children: C) -> TryCollectTuple<C::Child>
where
    C: FutureTuple<Child: Future<Output: Transpose>>,
{
    TryCollectTuple(Whole::new(children.into_children()), transposed())
}

/// The future of [`collect_tuple`]. Dropping it drops the children.
#[must_use = "futures do nothing unless awaited"]
pub struct CollectTuple<F: Future>(Whole<F>);

/// The future of [`try_collect_tuple`]. Dropping it drops the children.
#[must_use = "futures do nothing unless awaited"]
pub struct TryCollectTuple<F: Future, T = Value<F>, E = Error<F>>(
    Whole<F>,
    Fallible<F::Output, T, E>,
);

type Value<F> = <<F as Future>::Output as Transpose>::Value;
type Error<F> = <<F as Future>::Output as Transpose>::Error;

impl<F: Future<Output: Element>> Future for CollectTuple<F> {
    type Output = <F::Output as Element>::Tuple;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll::<InPlace>(cx.waker(), never).map(|ended| Element::assemble(expect_all(ended)))
    }
}

impl<F: Future, T: Element, E> Future for TryCollectTuple<F, T, E> {
    type Output = Result<T::Tuple, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self(children, fallible) = &mut *self;
        children.poll::<InPlace>(cx.waker(), fallible.is_decisive()).map(|ended| match ended {
            Ok(outputs) => Ok(T::assemble(outputs.map(|output| fallible.expect_ok(output)))),
            Err((_, output)) => Err(fallible.expect_err(output)),
        })
    }
}

/// A tuple of two to eight values that can be awaited.
///
/// It is sealed: no other type can implement it.
pub trait FutureTuple: Sealed {
    /// Any one of its elements. It gives the future of a collect a name.
    ///
    /// ```
    /// use cotask::{CollectTuple, FutureTuple, Task, blocking_wait, collect_tuple};
    ///
    /// type Both = CollectTuple<<(Task<u8>, Task<char>) as FutureTuple>::Child>;
    ///
    /// let both: Both = collect_tuple((Task::ready(1), Task::ready('a')));
    /// assert_eq!(blocking_wait(both), (1, 'a'));
    /// ```
    type Child: Future;

    #[doc(hidden)]
    fn into_children(self) -> impl IntoIterator<Item = Self::Child>;
}

pub trait Sealed {}

/// Any one element of a tuple.
pub trait Element: Sized {
    type Tuple;

    /// Takes one of each element, in order.
    fn assemble(elements: impl Iterator<Item = Self>) -> Self::Tuple;
}

/// Any one element of a tuple of `Result`s.
pub trait Transpose {
    type Value: Element;
    type Error;

    fn is_err(&self) -> bool;

    fn transpose(self) -> Result<Self::Value, Self::Error>;
}

#[inline(always)]
pub(super) fn transposed<O: Transpose>() -> Fallible<O, O::Value, O::Error> {
    Fallible { is_err: O::is_err, into_result: O::transpose }
}

macro_rules! tuples {
    ($($one_of:ident $projection:ident($($T:ident $index:tt),+);)+) => {$(
        pin_project! {
            #[project = $projection]
            #[derive(Debug)]
            pub enum $one_of<$($T),+> {
                $($T { #[pin] element: $T }),+
            }
        }

        impl<$($T),+> Sealed for ($($T,)+) {}

        impl<$($T: IntoFuture),+> FutureTuple for ($($T,)+) {
            type Child = $one_of<$($T::IntoFuture),+>;

            #[inline(always)]
            fn into_children(self) -> impl IntoIterator<Item = Self::Child> {
                [$($one_of::$T { element: self.$index.into_future() }),+]
            }
        }

        impl<$($T: Future),+> Future for $one_of<$($T),+> {
            type Output = $one_of<$($T::Output),+>;

            #[inline(always)]
            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
                match self.project() {
                    $($projection::$T { element } => element.poll(cx).map(|element| $one_of::$T { element }),)+
                }
            }
        }

        impl<$($T),+> Element for $one_of<$($T),+> {
            type Tuple = ($($T,)+);

            #[inline(always)]
            fn assemble(mut elements: impl Iterator<Item = Self>) -> Self::Tuple {
                ($(match elements.next() {
                    Some(Self::$T { element }) => element,
                    _ => unreachable!("a collect keeps its order"),
                },)+)
            }
        }

        impl<Failure, $($T),+> Transpose for $one_of<$(Result<$T, Failure>),+> {
            type Value = $one_of<$($T),+>;
            type Error = Failure;

            fn is_err(&self) -> bool {
                match self {
                    $(Self::$T { element } => element.is_err(),)+
                }
            }

            fn transpose(self) -> Result<Self::Value, Failure> {
                match self {
                    $(Self::$T { element } => element.map(|element| $one_of::$T { element }),)+
                }
            }
        }
    )+};
}

tuples! {
    OneOf2 Pinned2(A 0, B 1);
    OneOf3 Pinned3(A 0, B 1, C 2);
    OneOf4 Pinned4(A 0, B 1, C 2, D 3);
    OneOf5 Pinned5(A 0, B 1, C 2, D 3, E 4);
    OneOf6 Pinned6(A 0, B 1, C 2, D 3, E 4, F 5);
    OneOf7 Pinned7(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
    OneOf8 Pinned8(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
}

opaque_debug! {
    CollectTuple[F] where (F: Future);
    TryCollectTuple[F, T, E] where (F: Future);
}
