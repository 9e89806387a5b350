//! A serial executor against submissions from two threads.

use cotask::{SerialExecutor, model};

use crate::probes::Tally;
use crate::threads::{Submitter, race};

#[test]
fn its_tasks_never_overlap_and_none_is_left_behind() {
    model(|| {
        let (serial, runs) = (SerialExecutor::new(&Submitter::default()), Tally::default());
        let [first, second] = [(); 2].map(|()| runs.adding().schedule_on(&serial));
        race(|| first.start(), || second.start());
        assert_eq!(runs.get(), 2);
    });
}
