//! A collect against the wakers of its children.

use cotask::{collect_all, collect_any, model, promise};

use crate::probes::{Gate, Tally};
use crate::threads::{ended, executor, queued, race, suspended, take_runnable, wait};

#[test]
fn wakes_of_two_children_both_count() {
    model(|| {
        let gates = [Gate::default(), Gate::default()];
        let handle = suspended(collect_all(gates.each_ref().map(Gate::passed)));
        let [first, second] = gates.map(|gate| gate.key());
        race(|| first.open(), || second.open());
        assert_eq!(ended(handle).len(), 2);
    });
}

#[test]
fn a_wake_during_the_first_poll_is_not_lost() {
    model(|| {
        let (promise, value) = promise();
        race(
            move || assert!(promise.set_value(Tally::one()).is_ok()),
            || assert_eq!(wait(collect_all([value]))[0].get(), 1),
        );
    });
}

#[test]
fn the_first_child_to_end_waits_for_the_other() {
    model(|| {
        let drops = [Tally::default(), Tally::default()];
        let children =
            drops.each_ref().map(|drops| drops.on_drop_of(async {}).schedule_on(&executor()));
        let (handle, step) = queued(async move {
            collect_any(children).await;
            drops.map(|drops| drops.get())
        });
        step.run();
        let (first, second) = (take_runnable(), take_runnable());
        race(|| first.run(), || second.run());
        assert_eq!(ended(handle), [1, 1]);
    });
}
