//! Running many futures at once, in place.

mod gather;
mod iter;
mod slots;
mod tuple;
mod turns;

pub use iter::{
    CollectAll, CollectAny, TryCollectAll, collect_all, collect_all_windowed, collect_any,
    try_collect_all, try_collect_all_windowed,
};
pub use tuple::{CollectTuple, FutureTuple, TryCollectTuple, collect_tuple, try_collect_tuple};
