//! What a thread keeps for itself goes back when it is idle, or exits.

use std::cell::Cell;
use std::thread;
use std::time::Duration;

use cotask::{CpuThreadPool, blocking_wait, current_executor, yield_now};

use crate::meter::{MIB, held};
use crate::support::process::isolated;
use crate::support::tally::on_drop;

#[test]
fn threads_that_block_before_and_during_their_exit_leave_nothing_behind() {
    const THREADS: usize = 100;
    thread_local! {
        static AT_EXIT: Cell<Option<Box<dyn Send>>> = const { Cell::new(None) };
    }

    isolated(|| {
        let wait = || {
            blocking_wait(yield_now());
            blocking_wait(async {});
        };
        let held_after_a_round = || {
            for _ in 0..THREADS {
                let body = move || {
                    AT_EXIT.set(Some(Box::new(on_drop(wait))));
                    wait();
                };
                thread::spawn(body).join().unwrap();
            }
            held()
        };
        let [first, second] = [(); 2].map(|()| held_after_a_round());
        assert!(second < first + 16 * THREADS, "from {first} bytes to {second}");
    });
}

#[test]
fn an_idle_worker_gives_back_the_room_for_a_spike_of_tasks() {
    isolated(|| {
        let pool = CpuThreadPool::new(1);
        let before = held();
        // The queue alone then takes 16 MiB.
        blocking_wait(pool.run(|| {
            let executor = current_executor().unwrap();
            (0..=MIB).for_each(|_| drop(executor.spawn(async {})));
        }));
        while held() > before + 10 * MIB {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

#[test]
#[cfg(all(target_os = "linux", not(cotask_sanitize)))]
fn a_thread_that_needed_more_stack_unmaps_it_when_it_exits() {
    use crate::support::chains::sum;
    use crate::support::process::own_figure;
    use crate::support::small_stack;

    isolated(|| {
        let mapped_after_a_round = || {
            (0..50).for_each(|_| assert_eq!(small_stack(|| blocking_wait(sum(3))), 6));
            own_figure("VmSize") << 10
        };
        // A leak shows in every round. A new arena of the allocator, which takes 64 MiB, does not.
        let mapped = [(); 4].map(|()| mapped_after_a_round());
        assert!(mapped.windows(2).any(|pair| pair[1] < pair[0] + 20 * MIB), "{mapped:?}");
    });
}
