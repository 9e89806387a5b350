//! Executors of the user's own that are built on a pool.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use cotask::{
    CpuThreadPool, Executor, ExecutorRef, Roster, Runnable, blocking_wait, current_executor,
    yield_now,
};

use crate::fixtures::ends_cancelled;
use crate::support::tally::Tally;
use crate::support::watchdog;

#[test]
fn one_may_pass_its_runnables_on_to_the_pool() {
    struct Counting(CpuThreadPool, Tally);

    impl Executor for Counting {
        fn submit(&self, runnable: Runnable) {
            self.1.bump();
            self.0.submit(runnable);
        }
    }

    watchdog(|| {
        let (pool, runnables) = (CpuThreadPool::new(1), Tally::default());
        let counting = ExecutorRef::from_arc(Arc::new(Counting(pool.clone(), runnables.clone())));
        let seen = blocking_wait(counting.spawn(async { current_executor() }));
        assert_eq!((seen, runnables.get()), (Some(counting), 1));
    });
}

#[test]
fn a_join_ends_with_the_last_task_on_the_pools_roster_even_if_that_runs_elsewhere() {
    struct Elsewhere(mpsc::Sender<Runnable>, Option<Arc<Roster>>);

    impl Executor for Elsewhere {
        fn submit(&self, runnable: Runnable) {
            self.0.send(runnable).unwrap();
        }

        fn roster(&self) -> Option<Arc<Roster>> {
            self.1.clone()
        }
    }

    watchdog(|| {
        let (pool, (sender, runnables)) = (CpuThreadPool::new(1), mpsc::channel());
        let elsewhere = Elsewhere(sender, pool.executor().roster());
        ExecutorRef::from_arc(Arc::new(elsewhere)).spawn(yield_now());
        runnables.recv().unwrap().run();
        let closed = pool.join_async();
        // Time for the worker to fall asleep again, which nothing signals.
        thread::sleep(Duration::from_millis(20));
        assert!(!closed.is_ready());
        runnables.recv().unwrap().run();
        blocking_wait(closed);
    });
}

#[test]
fn a_roster_that_is_cancelling_goes_on_doing_so_after_it_has_been_asked_for_backtraces() {
    watchdog(|| {
        let pool = CpuThreadPool::new(1);
        let roster = pool.executor().roster().unwrap();
        roster.cancel_all();
        assert!(roster.backtraces(|| {}).is_empty());
        assert!(ends_cancelled(pool.spawn(async {})));
    });
}
