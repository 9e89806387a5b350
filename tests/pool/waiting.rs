//! A queued task gets a turn soon, whichever queue it is in and whatever is ahead of it.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cotask::{
    CpuThreadPool, ExecutorRef, Priority, Task, blocking_wait, collect_all, scope, yield_now,
};
use futures::FutureExt;

use crate::fairness::{for_ever, ping_pong};
use crate::fixtures::{eventually, gate, here, occupy};
use crate::support::tally::Tally;
use crate::support::watchdog;

/// Longer than a worker's time slice.
const SLOW_STEP: Duration = Duration::from_millis(2);

/// A binary tree of scheduled tasks. From a height of about 50, it never ends.
fn tree(height: u32, leaves: Tally) -> Task<()> {
    Task::new(async move {
        let Some(height) = height.checked_sub(1) else {
            leaves.bump();
            return;
        };
        collect_all([(); 2].map(|()| tree(height, leaves.clone()).schedule_on(&here()))).await;
    })
}

/// One worker starts 100 children and stays in that step until they have all run. `keep_busy` gives
/// the other worker something endless to do, which counts its rounds.
fn check_children_are_stolen(keep_busy: impl FnOnce(ExecutorRef, Tally) + Send + 'static) {
    watchdog(|| {
        let (pool, rounds) = (CpuThreadPool::new(2), Tally::default());
        let (began, has_begun) = mpsc::channel::<()>();
        let seen = rounds.clone();
        let parent = pool.run(move || {
            drop(began);
            eventually(|| seen.get() > 0);
            let (child, children) = mpsc::channel();
            for child in vec![child; 100] {
                here().spawn(async move { child.send(()) });
            }
            children.iter().count()
        });
        has_begun.recv().unwrap_err();
        keep_busy(pool.executor(), rounds);
        assert_eq!(blocking_wait(parent), 100);
        pool.shutdown();
    });
}

#[test]
fn a_worker_with_endless_work_of_its_own_steals_from_one_that_is_in_a_long_step() {
    let hogs: [fn(Tally) -> Task<()>; 4] = [
        |rounds| for_ever(rounds, yield_now),
        |rounds| for_ever(rounds, || Task::ready(())),
        ping_pong,
        |leaves| tree(60, leaves),
    ];
    for hog in hogs {
        check_children_are_stolen(move |pool, rounds| _ = pool.spawn(hog(rounds)));
    }
}

#[test]
fn a_worker_that_outside_submissions_keep_busy_steals_from_one_that_is_in_a_long_step() {
    /// Each task has another submitted from outside before it ends.
    fn submit(pool: ExecutorRef, rounds: Tally) {
        pool.clone().spawn(async move {
            rounds.bump();
            thread::spawn(|| submit(pool, rounds)).join().unwrap();
        });
    }
    check_children_are_stolen(|pool, rounds| {
        (0..200).for_each(|_| submit(pool.clone(), rounds.clone()));
    });
}

#[test]
fn a_worker_steals_a_task_of_normal_priority_before_it_starts_a_low_one() {
    watchdog(|| {
        let (pool, low_steps) = (CpuThreadPool::new(2), Tally::default());
        for _ in 0..4 {
            pool.with_priority(Priority::Low).spawn(for_ever(low_steps.clone(), yield_now));
        }
        eventually(|| low_steps.get() > 0);
        let steps_meanwhile = blocking_wait(pool.run(move || {
            let (sender, stolen) = mpsc::channel();
            let seen = low_steps.clone();
            here().spawn(async move { sender.send(seen.get()) });
            let before = low_steps.get();
            stolen.recv().unwrap().saturating_sub(before)
        }));
        // The other worker may have been in one, or about to take one.
        assert!(steps_meanwhile <= 2, "{steps_meanwhile} steps of low priority");
        pool.shutdown();
    });
}

#[test]
#[cfg_attr(miri, ignore = "it needs hundreds of threads")]
fn the_queue_of_a_blocked_worker_is_served_when_there_are_no_more_spares() {
    watchdog(|| {
        let (pool, rounds) = (CpuThreadPool::new(2), Tally::default());
        pool.spawn(for_ever(rounds.clone(), yield_now));
        eventually(|| rounds.get() > 0);
        blocking_wait(pool.spawn(async {
            let (key, latch) = gate();
            let latch = latch.shared();
            let waiters = vec![latch; 299].into_iter();
            let waiters =
                Vec::from_iter(waiters.map(|latch| here().spawn(async { blocking_wait(latch) })));
            here().spawn(async { drop(key) });
            collect_all(waiters).await;
        }));
        pool.shutdown();
    });
}

/// On one worker, `run` runs the tasks that it is given, which are slow. During some of them a task
/// arrives from outside, which must run before the next.
fn check_outsider_waits_one_step<F>(run: fn(Vec<Task<()>>) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    watchdog(move || {
        let (pool, steps) = (CpuThreadPool::new(1), Tally::default());
        let (sender, delays) = mpsc::channel();
        let step = |number| {
            let (steps, sender) = (steps.clone(), sender.clone());
            Task::new(async move {
                steps.bump();
                if number % 3 == 0 {
                    let outsider = async move { sender.send(steps.get() - number - 1) };
                    let pool = here();
                    thread::spawn(move || _ = pool.spawn(outsider)).join().unwrap();
                }
                thread::sleep(SLOW_STEP);
            })
        };
        pool.spawn(run((0..30).map(step).collect()));
        pool.join();
        assert_eq!(Vec::from_iter(delays.try_iter()), [0; 10]);
    });
}

#[test]
fn a_task_from_outside_waits_one_step_of_a_loop_of_slow_children() {
    check_outsider_waits_one_step(|steps| async {
        for step in steps {
            step.schedule_on(&here()).await;
        }
    });
}

#[test]
fn a_task_from_outside_waits_for_one_of_many_slow_siblings() {
    check_outsider_waits_one_step(|steps| async {
        steps.into_iter().for_each(|step| _ = here().spawn(step));
    });
}

#[test]
fn a_task_that_is_queued_beneath_an_endless_recursion_gets_a_turn() {
    const LEVELS: usize = 20;

    /// Each level starts the next, and then a task that has to run.
    fn nest(levels: usize, reached: mpsc::Sender<()>) -> Task<()> {
        Task::new(scope(move |s| async move {
            // Slices end on the way down, so there is more than one stack.
            std::thread::sleep(std::time::Duration::from_micros(400));
            s.launch(match levels {
                1 => tree(60, Tally::default()),
                _ => nest(levels - 1, reached.clone()),
            });
            s.launch(async move { reached.send(()).unwrap() });
        }))
    }
    watchdog(|| {
        for priority in [Priority::Low, Priority::Normal, Priority::High] {
            let (pool, (sender, reached)) = (CpuThreadPool::new(1), mpsc::channel());
            pool.with_priority(priority).spawn(nest(LEVELS, sender));
            assert_eq!(reached.iter().take(LEVELS).count(), LEVELS);
            pool.shutdown();
        }
    });
}

#[test]
fn a_recursion_ends_although_endless_ones_start_before_it_and_after_it() {
    watchdog(|| {
        let (pool, leaves) = (CpuThreadPool::new(1), Tally::default());
        let held = occupy(&pool, 1);
        pool.spawn(tree(60, Tally::default()));
        let finite = pool.spawn(tree(9, leaves.clone()));
        pool.spawn(tree(60, Tally::default()));
        drop(held);
        blocking_wait(finite);
        assert_eq!(leaves.get(), 512);
        pool.shutdown();
    });
}
