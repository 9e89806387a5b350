//! Running many futures at once: in place as a collect, or in parallel as a fork.
//!
//! Each [`child`] is a branch in a slot. A [`round`] polls some of them, and the [`collector`] repeats
//! rounds until the whole must suspend. The [`shared`] state, with its wakers, is made only when a
//! child suspends or fails, so children that end at once cost little more than a call.

mod child;
mod collector;
mod decisive;
mod fork;
mod iter;
mod mode;
mod pinned;
mod round;
mod shared;
mod tuple;
mod turns;
mod wakers;
mod whole;
mod windowed;

pub use fork::{
    ForkAll, ForkJoin, ForkReduce, TryForkAll, TryForkJoin, fork_all, fork_join, fork_reduce,
    try_fork_all, try_fork_join,
};
pub use iter::{
    CollectAll, CollectAny, TryCollectAll, collect_all, collect_all_windowed, collect_any,
    try_collect_all, try_collect_all_windowed,
};
pub use tuple::{CollectTuple, FutureTuple, TryCollectTuple, collect_tuple, try_collect_tuple};
