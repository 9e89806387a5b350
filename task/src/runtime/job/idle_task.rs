//! Lets tasks that stand side by side in a foreign `join!` wind down each on its own.
//!
//! Such a task is no job, but is treated like one while its job winds down: if it suspends with
//! nothing holding it, while something else holds the job, it is dropped. That is right only for a
//! task that the body owns. One that it borrows, as in `timeout(d, &mut task)`, must survive. So
//! the task's handle must lie within the body, or within the frame of a task that is owned in turn.
//!
//! Nothing shows who owns a task on the heap. Even a `'static` body may have it from an
//! `Arc<Mutex<_>>`, so it is left alone.

use std::cell::Cell;
use std::ptr;
use std::task::Poll;

use super::ActiveJob;
use crate::runtime::{current, preempt};
use crate::sync::per_thread;

per_thread! {
    static WIND_DOWN: Cell<WindDown> =
        Cell::new(WindDown { owner: Owner::Unknown, may_drop_tasks: false });
}

/// What is known of the innermost poll by a job that is winding down.
#[derive(Clone, Copy)]
struct WindDown {
    /// What is polling the next task.
    owner: Owner,
    may_drop_tasks: bool,
}

#[derive(Clone, Copy)]
enum Owner {
    Body {
        address: usize,
        size: usize,
    },
    /// The current frame, which the body owns.
    Frame,
    Unknown,
}

/// Lasts for a poll of a body or a task that is winding down.
pub(super) struct WindDownPoll(WindDown);

impl WindDownPoll {
    #[cold]
    pub(super) fn of_body<F>(body: &F, may_drop_tasks: bool) -> Self {
        let owner = Owner::Body { address: ptr::from_ref(body).addr(), size: size_of::<F>() };
        Self::new(WindDown { owner, may_drop_tasks })
    }

    fn new(inner: WindDown) -> Self {
        Self(WIND_DOWN.with(|current| current.replace(inner)))
    }
}

impl Drop for WindDownPoll {
    fn drop(&mut self) {
        WIND_DOWN.with(|current| current.set(self.0));
    }
}

/// Polls a task in a job that is winding down, and then calls `drop_task` if it must go.
///
/// `handle` is the address of the task's handle, which `is_in_current_frame` or not.
#[cold]
pub(crate) fn wind_down_task(
    handle: usize,
    is_in_current_frame: bool,
    poll: &mut dyn FnMut() -> Poll<()>,
    drop_task: &mut dyn FnMut(),
) -> Poll<()> {
    let WindDown { owner, may_drop_tasks } = WIND_DOWN.with(Cell::get);
    let is_owned = match owner {
        Owner::Body { address, size } => handle.wrapping_sub(address) < size,
        Owner::Frame => is_in_current_frame,
        Owner::Unknown => false,
    };
    current::with_job(|job| {
        let job = job.expect("a job is winding down");
        let owner = if is_owned { Owner::Frame } else { Owner::Unknown };
        let _poll = WindDownPoll::new(WindDown { owner, may_drop_tasks });
        let (polled, is_idle) = poll_apart(job, poll);
        if polled.is_pending() && is_owned && is_idle {
            if may_drop_tasks { job.while_dropping(drop_task) } else { job.mark_idle_task() }
        }
        polled
    })
}

/// Also gives whether this poll, whatever came before it, has left the job nothing to wait for.
fn poll_apart(job: &ActiveJob<'_>, poll: &mut dyn FnMut() -> Poll<()>) -> (Poll<()>, bool) {
    struct Merge<'a>(&'a ActiveJob<'a>, bool, bool);

    impl Drop for Merge<'_> {
        fn drop(&mut self) {
            let Self(job, was_held, was_preempted) = *self;
            job.set_held(was_held || job.is_held());
            job.set_preempted(was_preempted || job.was_preempted());
        }
    }

    let _merge = Merge(job, job.is_held(), job.was_preempted());
    job.set_held(false);
    job.set_preempted(false);
    (poll(), !job.is_held() && !job.was_preempted() && preempt::has_tokio_budget())
}
