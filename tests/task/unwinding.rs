//! Panics in user code that the library calls on its own account, in the middle of a protocol.

use std::panic::panic_any;
use std::pin::pin;

use cotask::{Task, TaskExt};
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
