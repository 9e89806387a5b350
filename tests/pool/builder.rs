//! Configuring a pool, and the default and global ones.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::io::ErrorKind;
use std::panic::catch_unwind;
use std::thread;

use cotask::{CpuThreadPool, Exception, blocking_wait};

use crate::fixtures::with_each_size;
use crate::support::chains::sum;
use crate::support::process::isolated;
use crate::support::tally::Journal;
use crate::support::{Reported, watchdog};

fn thread_name() -> String {
    thread::current().name().unwrap().to_owned()
}

fn message_of(panics: fn()) -> String {
    Exception::from_panic(catch_unwind(panics).unwrap_err()).to_string()
}

#[test]
fn each_named_thread_runs_the_start_hook_then_its_tasks_then_the_stop_hook() {
    with_each_size(|size| {
        let journal = Journal::new();
        let note = |what| {
            let journal = journal.clone();
            move || journal.note((thread_name(), what))
        };
        let builder = CpuThreadPool::builder().threads(size).thread_name("codec");
        let pool = builder.on_thread_start(note(1)).on_thread_stop(note(3)).build().unwrap();
        (0..100).for_each(|_| _ = pool.run(note(2)));
        pool.join();

        let entries = journal.entries();
        let names = BTreeSet::from_iter(entries.iter().map(|(name, _)| name.clone()));
        assert_eq!(names, BTreeSet::from_iter((0..size).map(|n| format!("codec-{n}"))));
        assert_eq!(entries.len(), 2 * size + 100);
        for name in names {
            let own = Vec::from_iter(entries.iter().filter(|entry| entry.0 == name).map(|e| e.1));
            assert!(own.is_sorted() && matches!(own[..], [1, .., 3]), "{name}: {own:?}");
        }
    });
}

#[test]
fn a_hooks_panic_is_reported_and_the_thread_carries_on() {
    watchdog(|| {
        let reported = Reported::containing("in a thread hook");
        let fail = || panic!("in a thread hook");
        let builder = CpuThreadPool::builder().threads(1);
        let pool = builder.on_thread_start(fail).on_thread_stop(fail).build().unwrap();
        assert_eq!(blocking_wait(pool.spawn(sum(3))), 6);
        pool.join();
        assert_eq!(reported.so_far().len(), 2);
    });
}

#[test]
#[cfg_attr(miri, ignore = "its stacks have no size")]
fn tasks_get_the_stack_that_was_asked_for() {
    #[inline(never)]
    fn use_eight_megabytes() -> usize {
        let ballast = black_box([1_u8; 8 << 20]);
        black_box(&ballast).len()
    }

    let pool = CpuThreadPool::builder().threads(1).stack_size(64 << 20).build().unwrap();
    assert_eq!(watchdog(move || blocking_wait(pool.run(use_eight_megabytes))), 8 << 20);
}

#[test]
fn bad_settings_are_errors_that_name_the_cause() {
    watchdog(|| {
        let builder = CpuThreadPool::builder;
        for (builder, cause) in
            [(builder().threads(0), "at least one thread"), (builder().thread_name("a\0b"), "NUL")]
        {
            let error = builder.build().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert!(message_of(|| drop(CpuThreadPool::new(0))).contains("at least one thread"));
    });
}

#[test]
#[cfg(all(target_os = "linux", target_pointer_width = "64", not(miri)))]
fn a_thread_that_cannot_be_created_is_the_systems_error() {
    let error = watchdog(|| CpuThreadPool::builder().stack_size(1 << 60).build().unwrap_err());
    assert!(error.raw_os_error().is_some(), "{error}");
}

#[test]
#[cfg(all(target_os = "linux", not(miri)))]
fn the_default_size_follows_the_cores_that_the_process_may_use() {
    use crate::support::process::{isolated_under, own_figure};

    let one_core = own_figure("Cpus_allowed_list").to_string();
    isolated_under(&["taskset", "--cpu-list", &one_core], || {
        let pools = [CpuThreadPool::default(), CpuThreadPool::builder().build().unwrap()];
        assert!(
            pools.iter().chain([CpuThreadPool::global()]).all(|pool| pool.stats().threads == 1)
        );
    });
}

#[test]
#[cfg_attr(miri, ignore = "it starts a process")]
fn the_global_pool_is_one_pool_that_cannot_be_stopped() {
    isolated(|| {
        let global = CpuThreadPool::global;
        assert_eq!(thread::spawn(move || global().executor()).join().unwrap(), global().executor());
        assert_eq!(global().stats().threads, CpuThreadPool::default().stats().threads);
        let stops: [fn(); 3] = [
            || CpuThreadPool::global().join(),
            || CpuThreadPool::global().clone().shutdown(),
            || drop(CpuThreadPool::global().join_async()),
        ];
        assert!(stops.iter().all(|stop| message_of(*stop).contains("cannot be stopped")));
        assert!(blocking_wait(global().run(thread_name)).starts_with("cotask-global-"));
    });
}

#[test]
#[cfg_attr(any(miri, cotask_sanitize), ignore = "stacks do not grow there")]
fn a_step_has_the_stack_that_the_guide_promises_on_a_worker_with_less() {
    #[inline(never)]
    fn use_150_kilobytes() -> usize {
        let mut ballast = [1_u8; 150 << 10];
        black_box(&mut ballast).len()
    }

    isolated(|| {
        let pool = CpuThreadPool::builder().threads(1).stack_size(64 << 10).build().unwrap();
        let after_a_yield = || async {
            cotask::yield_now().await;
            use_150_kilobytes()
        };
        assert_eq!(blocking_wait(pool.run(use_150_kilobytes)), 150 << 10);
        assert_eq!(blocking_wait(pool.spawn(after_a_yield())), 150 << 10);
        assert_eq!(pool.block_on(after_a_yield()), 150 << 10);
    });
}
