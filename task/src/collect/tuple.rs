//! Collects over tuples, as collects over an enum of their elements.

use std::ops::ControlFlow::{Break, Continue};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::vec;

use pin_project_lite::pin_project;

use super::gather::{Gather, UNLIMITED};
use super::{CollectAll, TryCollectAll, collect_all};

/// [`collect_all`] for a tuple of two to eight futures, of any types.
///
/// ```
/// use cotask::{blocking_wait, collect_tuple};
///
/// assert_eq!(blocking_wait(collect_tuple((async { 1 }, async { "two" }))), (1, "two"));
/// ```
pub fn collect_tuple<C: FutureTuple>(children: C) -> CollectTuple<C::Child> {
    CollectTuple(collect_all(children.into_children()))
}

/// [`try_collect_all`](crate::try_collect_all) for a tuple of two to eight futures that give
/// `Result`s with one error type.
pub fn try_collect_tuple<C>(children: C) -> TryCollectTuple<C::Child>
where
    C: FutureTuple<Child: Future<Output: Transpose>>,
{
    let judge = |_, output| Transpose::transpose(output).map_or_else(Break, Continue);
    let children = children.into_children().into_iter();
    TryCollectTuple(TryCollectAll(Gather::new(children, UNLIMITED, judge)))
}

/// The future of [`collect_tuple`]. Dropping it drops the children.
#[must_use = "futures do nothing unless awaited"]
pub struct CollectTuple<F: Future>(CollectAll<vec::IntoIter<F>, F>);

/// The future of [`try_collect_tuple`]. Dropping it drops the children.
#[must_use = "futures do nothing unless awaited"]
pub struct TryCollectTuple<F: Future, T = Value<F>, E = Error<F>>(
    TryCollectAll<vec::IntoIter<F>, F, T, E>,
);

type Value<F> = <<F as Future>::Output as Transpose>::Value;
type Error<F> = <<F as Future>::Output as Transpose>::Error;

impl<F: Future<Output: Element>> Future for CollectTuple<F> {
    type Output = <F::Output as Element>::Tuple;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map(Element::assemble)
    }
}

impl<F: Future, T: Element, E> Future for TryCollectTuple<F, T, E> {
    type Output = Result<T::Tuple, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(cx).map_ok(Element::assemble)
    }
}

/// A tuple of two to eight values that can be awaited.
pub trait FutureTuple {
    /// Any one of its elements.
    #[doc(hidden)]
    type Child: Future;

    #[doc(hidden)]
    fn into_children(self) -> Vec<Self::Child>;
}

/// Any one element of a tuple.
pub trait Element: Sized {
    type Tuple;

    /// Takes one of each element, in order.
    fn assemble(elements: Vec<Self>) -> Self::Tuple;
}

/// Any one element of a tuple of `Result`s.
pub trait Transpose {
    type Value: Element;
    type Error;

    fn transpose(self) -> Result<Self::Value, Self::Error>;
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

        impl<$($T: IntoFuture),+> FutureTuple for ($($T,)+) {
            type Child = $one_of<$($T::IntoFuture),+>;

            fn into_children(self) -> Vec<Self::Child> {
                vec![$($one_of::$T { element: self.$index.into_future() }),+]
            }
        }

        impl<$($T: Future),+> Future for $one_of<$($T),+> {
            type Output = $one_of<$($T::Output),+>;

            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
                match self.project() {
                    $($projection::$T { element } => element.poll(cx).map(|element| $one_of::$T { element }),)+
                }
            }
        }

        impl<$($T),+> Element for $one_of<$($T),+> {
            type Tuple = ($($T,)+);

            fn assemble(elements: Vec<Self>) -> Self::Tuple {
                let mut elements = elements.into_iter();
                ($(match elements.next() {
                    Some(Self::$T { element }) => element,
                    _ => unreachable!("a collect keeps its order"),
                },)+)
            }
        }

        impl<Failure, $($T),+> Transpose for $one_of<$(Result<$T, Failure>),+> {
            type Value = $one_of<$($T),+>;
            type Error = Failure;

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
