//! What a pool says about itself.

use cotask::{CpuThreadPool, PoolStats, Priority, blocking_wait, yield_now};

use crate::fixtures::{eventually, gate, occupy, spawn_and_poll, with_each_size};

/// Idle, running, queued, suspended and processed.
fn figures(pool: &CpuThreadPool) -> [usize; 5] {
    let PoolStats { idle, running, queued, suspended, processed, .. } = pool.stats();
    [idle, running, queued, suspended, processed.try_into().unwrap()]
}

#[test]
fn tasks_are_counted_as_queued_then_running_then_processed() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        eventually(|| figures(&pool) == [size, 0, 0, 0, 0]);

        let held = occupy(&pool, size);
        for priority in [Priority::Low, Priority::Normal, Priority::High] {
            pool.with_priority(priority).spawn(async {});
        }
        assert_eq!(figures(&pool), [0, size, 3, 0, 0]);

        drop(held);
        eventually(|| figures(&pool) == [size, 0, 0, 0, size + 3]);
    });
}

#[test]
fn a_task_is_counted_while_it_is_suspended_and_once_for_each_poll() {
    with_each_size(|size| {
        let (pool, (key, gate)) = (CpuThreadPool::new(size), gate());
        let handle = spawn_and_poll(&pool, async {
            gate.await;
            yield_now().await;
        });
        eventually(|| figures(&pool) == [size, 0, 0, 1, 1]);
        drop(key);
        blocking_wait(handle);
        eventually(|| figures(&pool) == [size, 0, 0, 0, 3]);
    });
}

#[test]
fn a_task_that_blocks_still_counts_as_running() {
    with_each_size(|size| {
        let (pool, (key, gate)) = (CpuThreadPool::new(size), gate());
        pool.run(|| blocking_wait(gate));
        eventually(|| figures(&pool)[..3] == [size, 1, 0]);
        drop(key);
        eventually(|| figures(&pool) == [size, 0, 0, 0, 1]);
    });
}

#[test]
fn the_count_of_processed_tasks_survives_a_resize_and_a_join() {
    with_each_size(|size| {
        let pool = CpuThreadPool::new(size);
        drop(occupy(&pool, size));
        eventually(|| figures(&pool)[4] == size);
        let held = occupy(&pool, size);
        pool.resize(1).unwrap();
        drop(held);
        pool.join();
        assert_eq!(figures(&pool)[1..], [0, 0, 0, 2 * size]);
    });
}
