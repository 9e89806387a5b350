//! Races, run many times over. They check their own results, and suit ThreadSanitizer.

use std::future::poll_fn;
use std::sync::mpsc;
use std::task::{Poll, Waker};
use std::thread;

use cotask::{
    CpuThreadPool, Priority, SemiFuture, Task, blocking_wait, current_executor, promise, yield_now,
};

use crate::fixtures::with_each_size;
use crate::support::chains::beneath;
use crate::support::scaled;
use crate::support::tally::Tally;

const ROUNDS: usize = scaled(2000);

#[test]
fn a_task_is_never_missed_by_workers_that_are_falling_asleep() {
    with_each_size(|size| {
        let (pool, mut random) = (CpuThreadPool::new(size), fastrand::Rng::with_seed(1));
        for round in 0..ROUNDS {
            // On the heap, so that a race on the result is one that a sanitizer can see.
            assert_eq!(*blocking_wait(pool.run(move || Box::new(round))), round);
            (0..random.u32(..1 << 10)).for_each(|_| std::hint::spin_loop());
        }
    });
}

#[test]
fn wakes_from_several_threads_race_with_polls_of_a_deep_task() {
    const WAKERS: usize = 3;
    with_each_size(|size| {
        let (pool, wakes) = (CpuThreadPool::new(size), Tally::default());
        let (sender, first_waker) = mpsc::channel::<Waker>();
        let (seen, mut history) = (wakes.clone(), Vec::new());
        let leaf = Task::new(poll_fn(move |cx| {
            if history.is_empty() {
                sender.send(cx.waker().clone()).unwrap();
            }
            history.push(seen.get());
            match history.last() {
                Some(&count) if count == WAKERS * ROUNDS => Poll::Ready(history.is_sorted()),
                _ => Poll::Pending,
            }
        }));
        let (handle, waker) = (pool.spawn(beneath(50, leaf)), first_waker.recv().unwrap());
        let wake = || {
            for _ in 0..ROUNDS {
                wakes.bump();
                waker.wake_by_ref();
            }
        };
        thread::scope(|scope| (0..WAKERS).for_each(|_| _ = scope.spawn(wake)));
        assert!(blocking_wait(handle));
    });
}

#[test]
fn completion_races_with_await_drop_and_cancellation() {
    with_each_size(|size| {
        let (pool, drops) = (CpuThreadPool::new(size), Tally::default());
        for round in 0..ROUNDS {
            let output = drops.bump_on_drop();
            let handle = pool.spawn(async move {
                if round % 2 == 0 {
                    yield_now().await;
                }
                output
            });
            if round % 3 == 0 {
                handle.job().cancel();
            }
            if round % 5 < 2 {
                assert!(blocking_wait(handle.await_try()).is_ok() || round % 3 == 0);
            }
        }
        pool.join();
        assert_eq!(drops.get(), ROUNDS);
    });
}

#[test]
fn submissions_race_with_a_stop_and_every_handle_resolves() {
    with_each_size(|size| {
        for round in 0..if cfg!(miri) { 2 } else { 20 } {
            let (pool, drops) = (CpuThreadPool::new(size), Tally::default());
            let submit = |priority| {
                Vec::from_iter((0..scaled(200)).map(|_| {
                    let capture = drops.bump_on_drop();
                    pool.with_priority(priority).spawn(async {
                        yield_now().await;
                        drop(capture);
                    })
                }))
            };
            let handles = thread::scope(|scope| {
                let submitters = [Priority::Low, Priority::Normal, Priority::High]
                    .map(|priority| scope.spawn(move || submit(priority)));
                if round % 2 == 0 {
                    pool.shutdown()
                } else {
                    pool.join()
                }
                submitters.map(|submitter| submitter.join().unwrap())
            });
            for handle in handles.into_iter().flatten() {
                assert!(blocking_wait(handle.await_try()).err().is_none_or(|e| e.is_cancelled()));
            }
            assert_eq!(drops.get(), 3 * scaled(200));
        }
    });
}

/// Counts `leaves`, splitting the work in a way that `seed` picks.
fn mixed_work(leaves: usize, seed: u64, pools: [CpuThreadPool; 2]) -> Task<usize> {
    Task::new(async move {
        if leaves == 1 {
            yield_now().await;
            return 1;
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let [left, right] = [leaves / 2, leaves - leaves / 2]
            .map(|leaves| mixed_work(leaves, random.u64(..), pools.clone()));
        let pool = &pools[random.usize(..2)];
        let left: SemiFuture<usize> = match random.u8(..4) {
            0 => pool.with_priority(Priority::High).spawn(left),
            1 => pool.spawn(beneath(40, left)),
            2 => current_executor().unwrap().spawn(left.schedule_on(pool)),
            _ => {
                let (promise, value) = promise();
                pool.spawn(async move { promise.set_value(left.await).unwrap() });
                value
            }
        };
        let right = right.await;
        right + if random.u8(..50) == 0 { blocking_wait(left) } else { left.await }
    })
}

#[test]
fn forks_hops_promises_and_blocking_waits_race_with_resizes() {
    with_each_size(|size| {
        let pools = [CpuThreadPool::new(size), CpuThreadPool::new(2)];
        let mut random = fastrand::Rng::with_seed(2);
        let counted = pools[0].spawn(mixed_work(2 * ROUNDS, 3, pools.clone()));
        for _ in 0..scaled(50) {
            pools[0].resize(random.usize(1..=size + 1)).unwrap();
            blocking_wait(pools[0].run(|| {}));
        }
        assert_eq!(blocking_wait(counted), 2 * ROUNDS);
    });
}
