//! No runnable is left in a queue while a worker sleeps. If one is, these models deadlock.

use cotask::{CpuThreadPool, Priority, blocking_wait, current_executor, model_with_preemptions};
use loom::sync::mpsc;

use crate::probes::Tally;

/// Runs `work` on the pool, and then closes it. Loom explores only the first part.
fn on_pool(workers: usize, work: impl Fn(&CpuThreadPool) + Send + Sync + 'static) {
    model_with_preemptions(if workers == 1 { 2 } else { 1 }, move || {
        let pool = CpuThreadPool::new(workers);
        work(&pool);
        loom::skip_branch();
    });
}

/// As [`on_pool`], but from when every worker is asleep and `work` has called `loom::explore`.
fn on_sleeping_pool(
    workers: usize,
    preemptions: usize,
    work: impl Fn(&CpuThreadPool) + Send + Sync + 'static,
) {
    model_with_preemptions(preemptions, move || {
        loom::stop_exploring();
        let pool = CpuThreadPool::new(workers);
        settle(workers);
        assert_eq!(pool.stats().idle, workers);
        work(&pool);
        loom::skip_branch();
    });
}

/// Lets the workers run until they all block.
fn settle(workers: usize) {
    (0..2 * workers).for_each(|_| loom::thread::yield_now());
}

/// Two calls. The second blocks its thread, unknown to the pool, until the first has been made.
fn signal() -> (impl FnOnce() + Send, impl FnOnce() + Send) {
    let (sender, receiver) = mpsc::channel();
    (move || sender.send(()).unwrap(), move || receiver.recv().unwrap())
}

#[test]
fn a_submission_reaches_a_worker_that_is_falling_asleep() {
    for priority in [Priority::Low, Priority::Normal, Priority::High] {
        on_pool(1, move |pool| {
            let result = pool.with_priority(priority).spawn(async { Tally::one() });
            assert_eq!(blocking_wait(result).get(), 1);
        });
    }
}

#[test]
fn a_submission_reaches_a_worker_that_has_just_run_another() {
    on_pool(1, |pool| {
        for _ in 0..2 {
            let (done, until_done) = signal();
            pool.run(done);
            until_done();
        }
    });
}

#[test]
fn two_submissions_get_a_worker_each() {
    on_pool(2, |pool| {
        let ((release, until_released), (done, until_done)) = (signal(), signal());
        pool.run(|| (until_released(), done()));
        pool.run(release);
        until_done();
    });
}

#[test]
fn the_child_of_a_busy_worker_reaches_the_other_at_any_priority() {
    for priority in [Priority::Low, Priority::Normal, Priority::High] {
        on_pool(2, move |pool| {
            let (done, until_done) = signal();
            pool.with_priority(priority).spawn(async {
                let (release, until_released) = signal();
                current_executor().unwrap().spawn(async { release() });
                until_released();
                done();
            });
            until_done();
        });
    }
}

#[test]
fn a_task_is_stolen_from_beneath_its_siblings_children() {
    on_sleeping_pool(2, 1, |pool| {
        let (done, until_done) = signal();
        pool.run(|| {
            loom::explore();
            let (pool, (release, until_released)) = (current_executor().unwrap(), signal());
            let grandchild = async { (until_released(), done()) };
            pool.spawn(async { drop(current_executor().unwrap().spawn(grandchild)) });
            pool.spawn(async { release() });
        });
        until_done();
    });
}

#[test]
fn a_new_worker_takes_a_task_from_behind_a_busy_one() {
    on_pool(1, |pool| {
        let ((release, until_released), (done, until_done)) = (signal(), signal());
        pool.run(|| (until_released(), done()));
        pool.run(release);
        pool.resize(2).unwrap();
        until_done();
    });
}

#[test]
fn a_retired_worker_passes_its_tasks_on() {
    on_pool(2, |pool| {
        let ((first, until_first), (second, until_second)) = (signal(), signal());
        pool.run(|| drop(current_executor().unwrap().spawn(async { first() })));
        pool.run(second);
        pool.resize(1).unwrap();
        until_first();
        until_second();
    });
}

#[test]
fn a_searcher_that_finds_a_task_passes_a_second_on() {
    on_sleeping_pool(2, 2, |pool| {
        loom::explore();
        let (release, until_released) = signal();
        let (done, until_done) = signal();
        pool.run(|| (until_released(), done()));
        pool.run(release);
        until_done();
    });
}

#[test]
fn a_thief_that_finds_a_task_passes_a_second_on() {
    on_sleeping_pool(3, 1, |pool| {
        let (done, until_done) = signal();
        pool.run(|| {
            loom::explore();
            let ((release, until_released), (finish, until_finished)) = (signal(), signal());
            let pool = current_executor().unwrap();
            pool.spawn(async { (until_released(), finish()) });
            pool.spawn(async { release() });
            until_finished();
            loom::skip_branch();
            done();
        });
        until_done();
    });
}

#[test]
fn a_retired_worker_does_not_sleep_on() {
    on_pool(2, |pool| {
        pool.resize(1).unwrap();
        settle(2);
        assert_eq!(pool.stats().running, 0);
    });
}

#[test]
fn a_searcher_passes_on_a_task_in_a_queue_that_came_while_it_slept() {
    on_sleeping_pool(2, 1, |pool| {
        pool.resize(3).unwrap();
        loom::explore();
        let ((start, until_started), (done, until_done)) = (signal(), signal());
        let (proceed, until_told) = signal();
        let urgent = pool.with_priority(Priority::High);
        pool.run(move || {
            start();
            until_told();
            let ((release, until_released), (finish, until_finished)) = (signal(), signal());
            urgent.spawn(async { (until_released(), finish()) });
            current_executor().unwrap().spawn(async { release() });
            until_finished();
            done();
        });
        until_started();
        loom::stop_exploring();
        settle(3);
        proceed();
        until_done();
    });
}
