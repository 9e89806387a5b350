//! How much memory a spike takes, and that it goes back.

use std::hint::black_box;
use std::sync::mpsc;
use std::thread;

use cotask::{CpuThreadPool, Task, blocking_wait, promise, yield_now};

use crate::meter::{MIB, held};
use crate::support::chains::{sum, triangle};
use crate::support::process::isolated;
use crate::support::stepper::Stepper;

const MILLION: usize = 1_000_000;
/// What the library may keep for the next spike.
const KEPT: usize = 10 * MIB;

/// Runs `spike`, which reports what was held at its peak, and checks what is held afterwards.
fn assert_goes_back(spike: fn() -> usize) {
    isolated(move || {
        let before = held();
        let peak = spike() - before;
        let after = held().saturating_sub(before);
        assert!(peak > 3 * KEPT && after <= KEPT, "{after} bytes are left of {peak}");
    });
}

/// What is held at the bottom of a chain of frames that each keep `BYTES` of their own.
fn held_beneath<const BYTES: usize>(n: usize) -> Task<usize> {
    Task::new(async move {
        let ballast = [0_u8; BYTES];
        let peak = if n == 0 { held() } else { held_beneath::<BYTES>(n - 1).await };
        black_box(&ballast);
        peak
    })
}

fn many_tasks(count: usize) -> Vec<Task<[usize; 4]>> {
    Vec::from_iter((0..count).map(|n| Task::ready([n; 4])))
}

#[test]
fn a_level_of_plain_recursion_takes_at_most_64_bytes() {
    fn sum_and_peak(n: usize) -> Task<usize> {
        Task::new(async move { if n == 0 { held() } else { n + sum_and_peak(n - 1).await } })
    }

    isolated(|| {
        let before = held();
        let peak = blocking_wait(sum_and_peak(MILLION)) - triangle(MILLION) - before;
        assert!((16..=64).contains(&peak.div_ceil(MILLION)), "{peak} bytes");
    });
}

#[test]
fn a_large_frame_is_rounded_up_by_at_most_a_quarter() {
    const LEVELS: usize = 1000;
    isolated(|| {
        let before = held();
        let peak = blocking_wait(held_beneath::<8200>(LEVELS)) - before;
        // The allowance is for the first region of small frames.
        assert!(peak <= LEVELS * 8200 * 5 / 4 + 3 * MIB, "{peak} bytes");
    });
}

#[test]
fn memory_goes_back_after_a_deep_recursion() {
    assert_goes_back(|| blocking_wait(held_beneath::<0>(MILLION)));
}

#[test]
fn memory_goes_back_after_a_recursion_with_large_frames() {
    assert_goes_back(|| blocking_wait(held_beneath::<10_000>(10_000)));
}

#[test]
fn memory_goes_back_after_a_suspended_chain_is_dropped() {
    assert_goes_back(|| {
        let stuck = Task::new(std::future::pending::<()>());
        let _chain = Stepper::suspended(crate::support::chains::beneath(MILLION, stuck));
        held()
    });
}

#[test]
fn memory_goes_back_while_the_pool_that_had_the_spike_lives_on() {
    assert_goes_back(|| {
        let (pool, (promise, go)) = (CpuThreadPool::global(), promise());
        let go = go.shared();
        let waiting = Vec::from_iter((0..MILLION / 4).map(|_| pool.spawn(go.clone())));
        blocking_wait(pool.spawn(yield_now()));
        let peak = held();
        promise.set_value(()).unwrap();
        waiting.into_iter().for_each(blocking_wait);
        peak
    });
}

#[test]
fn memory_stays_flat_when_one_thread_makes_tasks_and_another_ends_them() {
    isolated(|| {
        let (before, (sender, batches)) = (held(), mpsc::sync_channel(1));
        thread::spawn(move || (0..2000).for_each(|_| sender.send(many_tasks(1000)).unwrap()));
        let peak = batches.iter().map(|_batch| held()).max().unwrap();
        assert!(peak - before <= KEPT, "{} bytes", peak - before);
    });
}

#[test]
fn a_thread_gives_its_cache_back_when_it_exits() {
    isolated(|| {
        let before = held();
        for _ in 0..1000 {
            let fill_cache =
                || blocking_wait(async { sum(500).await + held_beneath::<9000>(5).await });
            thread::spawn(fill_cache).join().unwrap();
        }
        assert!(held() - before <= 3 * MIB, "{} bytes", held() - before);
    });
}

#[test]
fn frames_that_outlive_their_thread_stay_valid_and_then_go_back() {
    assert_goes_back(|| {
        let tasks = thread::spawn(|| many_tasks(MILLION)).join().unwrap();
        let peak = held();
        assert!(tasks.into_iter().map(blocking_wait).eq((0..MILLION).map(|n| [n; 4])));
        peak
    });
}

/// Scattered frames keep their regions allocated, but the idle pages of those go back to the system.
#[cfg(all(target_os = "linux", not(cotask_sanitize)))]
mod scattered {
    use super::*;
    use crate::support::process::{own_figure, status_figure};

    fn resident() -> usize {
        own_figure("VmRSS") << 10
    }

    #[test]
    fn a_few_survivors_keep_little_resident_and_the_next_spike_reuses_the_rest() {
        isolated(|| {
            let before = resident();
            let mut tasks = many_tasks(2 * MILLION);
            let (peak, held_at_peak) = (resident() - before, held());
            let mut numbers = 0_usize..;
            tasks.retain(|_| numbers.next().unwrap().is_multiple_of(10_000));
            tasks.shrink_to_fit();
            let after = resident().saturating_sub(before);
            assert!(after <= peak / 5, "{after} bytes are resident of {peak}");

            let _second_spike = many_tasks(2 * MILLION);
            assert!(held() <= held_at_peak + KEPT);
            assert!(tasks.into_iter().map(blocking_wait).eq((0..200).map(|n| [n * 10_000; 4])));
        });
    }

    /// The bytes that the system has been asked to back with huge pages. It would fill their gaps.
    fn advised_huge() -> usize {
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let sizes = maps.lines().filter(|line| line.starts_with("Size:"));
        let flags = maps.lines().filter(|line| line.starts_with("VmFlags:"));
        let advised = sizes.zip(flags).filter(|(_, flags)| flags.contains(" hg"));
        advised.map(|(size, _)| status_figure(size, "Size") << 10).sum()
    }

    #[test]
    fn regions_that_survivors_pin_stop_asking_for_huge_pages() {
        isolated(|| {
            // An emulator asks for some of its own.
            let before = advised_huge();
            // A spike that follows another earns huge pages.
            drop(many_tasks(MILLION));
            let mut tasks = many_tasks(2 * MILLION);
            let mut numbers = 0_usize..;
            tasks.retain(|_| numbers.next().unwrap().is_multiple_of(10_000));
            assert!(advised_huge() <= before + 2 * KEPT, "{} bytes", advised_huge());
        });
    }

    #[test]
    fn tasks_that_are_dropped_in_random_order_leave_little_resident() {
        isolated(|| {
            let before = resident();
            let mut tasks = many_tasks(2 * MILLION);
            let peak = resident() - before;
            fastrand::Rng::with_seed(1).shuffle(&mut tasks);
            drop(tasks);
            let after = resident().saturating_sub(before);
            assert!(after <= peak / 5, "{after} bytes are resident of {peak}");
        });
    }
}
