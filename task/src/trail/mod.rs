//! What a poll can learn about the polls that it is nested in.

mod backtrace;
mod level;
mod recording;
mod relay;
mod spy;

pub(crate) use crate::registers::NameFn;
pub use backtrace::AsyncBacktrace;
pub(crate) use level::{Frames, Position, WINDOW, restart, with_top};
pub(crate) use recording::{is_recording, record, record_here};
pub(crate) use spy::{Spy, SpyId, Usage, real_waker};
