//! Spreads threads over the shards of a structure, so that they rarely share a lock.

use std::cell::Cell;

use super::global::atomic::AtomicUsize;
use super::global::atomic::Ordering::Relaxed;
use super::{MODELLING, per_thread};

pub(crate) const SHARDS: usize = if MODELLING { 1 } else { 32 };

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);

per_thread! {
    static OWN_SHARD: Cell<Option<u8>> = Cell::new(None);
}

/// The calling thread's shard, which is below [`SHARDS`].
#[inline]
#[cfg_attr(cotask_loom, expect(clippy::modulo_one, reason = "a model has one shard"))]
pub(crate) fn own_shard() -> u8 {
    OWN_SHARD.with(|own| {
        own.get().unwrap_or_else(|| {
            let shard = (THREADS_SEEN.fetch_add(1, Relaxed) % SHARDS) as u8;
            own.set(Some(shard));
            shard
        })
    })
}
