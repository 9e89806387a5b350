//! Panics in user code that the library calls on its own account, in the middle of a protocol.

use std::future::pending;
use std::panic::panic_any;
use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::Wake;
use std::time::Duration;

use cotask::{Executor, Roster, Runnable, Task, TaskExt, yield_now};
use futures::poll;

use crate::at_every_depth;
use crate::support::Reported;
use crate::support::chains::{beneath, sum};
use crate::support::stepper::Stepper;
use crate::support::tally::on_drop;

#[test]
fn the_context_of_an_abandoned_child_may_panic_in_its_drop() {
    const MARKER: &str = "a context that outlived its child";
    let reported = Reported::containing(MARKER);
    at_every_depth(move |depth| {
        let abandon = Task::new(async {
            let child = sum(0).with_value(on_drop(|| panic_any(MARKER)));
            let _ = poll!(pin!(child));
        });
        // Which of the two hears of it depends on who held the context last.
        let before = reported.so_far().len();
        let received = Stepper::new(beneath(depth, abandon).await_try()).finish().is_err();
        assert_eq!(reported.so_far().len() - before + usize::from(received), 1);
    });
}

/// An executor as it is often written, which panics once the other end of its channel has gone.
#[derive(Clone)]
struct Channel(Sender<Runnable>, Arc<Roster>);

impl Channel {
    fn new() -> (Self, Receiver<Runnable>) {
        let (sender, runnables) = mpsc::channel();
        (Self(sender, Arc::default()), runnables)
    }
}

impl Executor for Channel {
    fn submit(&self, runnable: Runnable) {
        self.0.send(runnable).expect("the executor has gone");
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        Some(self.1.clone())
    }
}

#[test]
fn a_cancellation_ends_a_task_whose_childs_executor_panics() {
    let reported = Reported::containing("the executor has gone");
    let ((home, home_queue), (away, away_queue)) = (Channel::new(), Channel::new());
    let child = Task::new(pending::<()>()).schedule_on(&away);
    let parent = Task::new(child).schedule_on(&home).start();
    home_queue.try_iter().chain(away_queue.try_iter()).for_each(Runnable::run);
    drop(away_queue);

    parent.job().cancel();
    // The child is dropped on the fallback thread, so the parent may be woken late.
    while !parent.is_ready() {
        home_queue.recv_timeout(Duration::from_secs(60)).expect("the parent is woken").run();
    }
    assert!(Stepper::new(parent.await_try()).finish().unwrap_err().is_cancelled());
    assert_eq!(reported.so_far().len(), 1);
}

#[test]
fn a_task_keeps_its_value_if_the_rosters_observer_panics() {
    const MARKER: &str = "an observer of a roster";
    struct Observer;

    impl Wake for Observer {
        fn wake(self: Arc<Self>) {
            panic_any(MARKER);
        }
    }

    let reported = Reported::containing(MARKER);
    let (executor, runnables) = Channel::new();
    executor.1.drain(Arc::new(Observer).into());
    let started = Task::new(yield_now()).schedule_on(&executor).start();
    runnables.try_iter().for_each(Runnable::run);
    Stepper::new(started).finish();
    assert_eq!(reported.so_far().len(), 1);
}
