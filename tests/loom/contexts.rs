//! Contexts that threads share.

use cotask::{TaskContext, TaskExt, model};

use crate::probes::{AddOnDrop, Tally};
use crate::threads::{race, wait};

/// Each thread uses the tally and then lets go of the context, whose last owner writes the tally.
fn the_last_owner_follows_the_others(let_go: fn(TaskContext, &Tally)) {
    model(move || {
        let drops = Tally::default();
        let context = TaskContext::new().with::<AddOnDrop>(drops.on_drop());
        let (shared, tally) = (context.clone(), drops.clone());
        race(move || let_go(shared, &tally), || let_go(context, &drops));
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_value_is_dropped_once_after_every_use() {
    the_last_owner_follows_the_others(|context, drops| {
        assert_eq!(drops.get(), 0);
        drop(context);
    });
}

#[test]
fn copies_made_inside_a_task_are_given_back() {
    the_last_owner_follows_the_others(|context, drops| {
        let copy = async {
            let copies = [TaskContext::current(), TaskContext::current()];
            assert_eq!(drops.get(), 0);
            drop(copies);
        };
        wait(copy.with_context(context));
    });
}
