//! Changing the number of workers while the pool runs.

use std::io::ErrorKind;

use cotask::{CpuThreadPool, blocking_wait};

use crate::fixtures::{counted_pool, eventually, occupy, with_each_size};
use crate::support::chains::sum;
use crate::support::watchdog;

#[test]
fn growing_starts_workers_for_the_tasks_that_wait() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        let _held = occupy(&pool, size);
        let waiting = pool.spawn(sum(3));
        pool.resize(2 * size).unwrap();
        assert_eq!((pool.stats().threads, blocking_wait(waiting)), (2 * size, 6));
        drop(occupy(&pool, size));
    });
}

#[test]
fn shrinking_does_not_wait_for_running_tasks_and_then_one_worker_runs_everything() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        let held = occupy(&pool, size);
        let tasks = Vec::from_iter((0..100).map(|_| pool.run(|| std::thread::current().id())));
        pool.resize(1).unwrap();
        assert_eq!(pool.stats().threads, 1);
        drop(held);
        let threads = Vec::from_iter(tasks.into_iter().map(blocking_wait));
        assert_eq!(threads, [threads[0]; 100]);
    });
}

#[test]
fn tasks_in_the_queue_of_a_worker_that_leaves_are_not_lost() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        let barrier = std::sync::Arc::new(std::sync::Barrier::new(size));
        let parents = Vec::from_iter((0..size).map(|_| {
            let (same, barrier) = (pool.clone(), barrier.clone());
            pool.run(move || {
                barrier.wait();
                let children = Vec::from_iter((0..10).map(|_| same.spawn(sum(3))));
                if barrier.wait().is_leader() {
                    same.resize(1).unwrap();
                }
                barrier.wait();
                children
            })
        }));
        let children = parents.into_iter().flat_map(blocking_wait);
        assert_eq!(children.map(blocking_wait).sum::<usize>(), 60 * size);
    });
}

#[test]
fn the_threads_of_surplus_workers_exit() {
    watchdog(|| {
        let (pool, _, stopped) = counted_pool(4);
        pool.resize(1).unwrap();
        eventually(|| stopped.get() == 3);
        assert_eq!(blocking_wait(pool.spawn(sum(3))), 6);
    });
}

#[test]
fn resizing_up_and_down_does_not_pile_up_threads() {
    watchdog(|| {
        let (pool, started, stopped) = counted_pool(1);
        for _ in 0..crate::support::scaled(200) {
            pool.resize(4).unwrap();
            drop(occupy(&pool, 4));
            pool.resize(1).unwrap();
            eventually(|| pool.stats().running == 0);
        }
        let alive = started.get() - stopped.get();
        assert!(alive <= 32, "{alive} threads");
    });
}

#[test]
fn a_refused_resize_leaves_the_pool_as_it_was() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        assert_eq!(pool.resize(0).unwrap_err().kind(), ErrorKind::InvalidInput);
        drop(occupy(&pool, size));
        pool.join();
        assert!(pool.resize(size + 1).unwrap_err().to_string().contains("closed"));
        assert_eq!(pool.stats().threads, size);
    });
}

#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64", not(any(miri, cotask_sanitize))))]
fn a_resize_that_runs_out_of_threads_part_way_leaves_the_pool_as_it_was() {
    // Sixteen gigabytes of address space hold some of these stacks, but not all.
    crate::support::process::isolated_under(&["prlimit", "--as=17179869184"], || {
        let builder = || CpuThreadPool::builder().stack_size(1 << 30);
        assert!(builder().threads(32).build().unwrap_err().raw_os_error().is_some());

        let pool = builder().threads(2).build().expect("the failed build left no thread");
        assert!(pool.resize(32).unwrap_err().raw_os_error().is_some());
        assert_eq!(pool.stats().threads, 2);
        drop(occupy(&pool, 2));
    });
}
