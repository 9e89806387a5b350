//! Chooses the stack to go on with, when the present one is unknown or nearly full.
//!
//! `stacker` is the only record of the stack that other libraries share, a second copy of this one
//! among them. So it must never be led to think that there is room where there is none.

#[cfg(target_os = "linux")]
use super::linux;
use super::{EXTENT, Extent, RED_ZONE, position};
use crate::sync::with_replaced;

pub(super) const SEGMENT: usize = 2 << 20;

/// Runs `work` on a stack that has room. It does not run if there is no memory for one.
#[cfg(target_os = "linux")]
#[cold]
#[inline(never)]
pub(super) fn grow(work: &mut dyn FnMut()) {
    let here = position();
    let mut extent = EXTENT.with(|extent| extent.get());
    if extent == Extent::UNKNOWN {
        let own = linux::thread_stack();
        extent = Extent { low: own.start, high: own.end, used_before: 0 };
        EXTENT.with(|known| known.set(extent));
        if extent.has_room_at(here) {
            return work();
        }
    }

    let used = if (extent.low..extent.high).contains(&here) {
        extent.used_at(here)
    } else if extent.used_before == 0 {
        // We are on a foreign stack, whose use is unknown. Any amount but 0 marks the segment as not
        // the thread's own stack, so that leaving it for a foreign one again takes the next branch.
        1
    } else {
        // Another library has moved us off our segment. If each went back to a segment of its own,
        // a recursion through both would take two for every level.
        let is_shared = stacker::remaining_stack().is_some_and(|left| left <= SEGMENT);
        return on_stackers_stack(is_shared, extent.used_at(extent.low), work);
    };
    linux::on_segment(used, &mut |segment| {
        // Stacker measures down to the end of the last stack that it knew. Beneath that it finds no
        // room, which is safe, and segments are mapped there if the system allows.
        if stacker::remaining_stack().is_some_and(|left| left > 0) {
            return on_stackers_stack(false, used, work);
        }
        enter(Extent { low: segment.start, high: segment.end, used_before: used }, work);
    });
}

/// Runs `work` on a stack that has room.
#[cfg(not(target_os = "linux"))]
#[inline(never)]
pub(super) fn grow(work: &mut dyn FnMut()) {
    let extent = EXTENT.with(|extent| extent.get());
    on_stackers_stack(true, extent.used_at(position().max(extent.low)), work);
}

/// Runs `work` on a new segment of stacker's, or here if `may_stay` and stacker finds room.
fn on_stackers_stack(may_stay: bool, used_before: usize, work: &mut dyn FnMut()) {
    let needed = if may_stay { RED_ZONE + RED_ZONE / 8 } else { usize::MAX };
    stacker::maybe_grow(needed, SEGMENT, || {
        let high = position();
        // Where stacker can neither measure nor switch, the stack is taken to be endless.
        let low = high.saturating_sub(stacker::remaining_stack().unwrap_or(high));
        enter(Extent { low, high, used_before }, work);
    });
}

fn enter(stack: Extent, work: &mut dyn FnMut()) {
    EXTENT.with(|extent| with_replaced(extent, stack, work));
}
