//! Lets tasks that stand side by side in a foreign `join!` wind down each on its own.
//!
//! Such a task is no job, but is treated like one while its job winds down: if it suspends with
//! nothing holding it, while something else holds the job, it is dropped. That is right only for a
//! task that the body owns. One that it borrows, as in `timeout(d, &mut task)`, must survive. So
//! ownership must be proven, in one of two ways:
//!
//! - The task's handle lies within the body, or within the frame of a task that is owned in turn.
//! - The body, or a task that it owns, is `'static` and so borrows nothing. It might still share a
//!   task, as `futures::future::Shared` does, but that shows in the waker.

use std::cell::Cell;
use std::ptr;
use std::task::{Poll, Waker};

use super::{ActiveJob, Trigger};
use crate::runtime::{current, preempt};
use crate::sync::per_thread;

per_thread! {
    static WIND_DOWN: Cell<WindDown> =
        Cell::new(WindDown { owner: Owner::Unknown, borrows_nothing: false, may_drop_tasks: false });
}

/// What is known of the innermost poll by a job that is winding down.
#[derive(Clone, Copy)]
struct WindDown {
    /// What is polling the next task.
    owner: Owner,
    /// The poll is beneath something `'static` that the cancellation will drop.
    borrows_nothing: bool,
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
    pub(super) fn of_body<F>(job: &ActiveJob<'_>, body: &F, may_drop_tasks: bool) -> Self {
        let borrows_nothing = matches!(job.trigger(), Trigger::Task(_))
            || job.outer().is_some_and(|outer| {
                outer.is_winding_down() && WIND_DOWN.with(Cell::get).borrows_nothing
            });
        let owner = Owner::Body { address: ptr::from_ref(body).addr(), size: size_of::<F>() };
        Self::new(WindDown { owner, borrows_nothing, may_drop_tasks })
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

/// What may show who owns a task.
pub(crate) struct TaskPlace {
    /// The address of its handle.
    pub(crate) handle: usize,
    pub(crate) is_in_current_frame: bool,
    pub(crate) is_static: bool,
}

/// Polls a task with `waker` in a job that is winding down, and calls `drop_task` if it must go.
#[cold]
pub(crate) fn wind_down_task(
    task: TaskPlace,
    waker: &Waker,
    poll: &mut dyn FnMut() -> Poll<()>,
    drop_task: &mut dyn FnMut(),
) -> Poll<()> {
    let WindDown { owner, borrows_nothing, may_drop_tasks } = WIND_DOWN.with(Cell::get);
    let is_within_owner = match owner {
        Owner::Body { address, size } => task.handle.wrapping_sub(address) < size,
        Owner::Frame => task.is_in_current_frame,
        Owner::Unknown => false,
    };
    current::with_job(|job| {
        let job = job.expect("a job is winding down");
        let is_owned = is_within_owner || (borrows_nothing && job.waker().will_wake(waker));
        let borrows_nothing = is_owned && (borrows_nothing || task.is_static);
        let owner = if is_owned { Owner::Frame } else { Owner::Unknown };
        let _poll = WindDownPoll::new(WindDown { owner, borrows_nothing, may_drop_tasks });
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
