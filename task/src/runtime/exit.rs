//! Clean-up that is still due when the program ends.
//!
//! A runtime that shuts down leaves such work to the fallback thread, which the end of `main` would
//! cut off. So the process waits for it a little, and tells the failure hook what is left.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::Once;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::executor::fallback::is_fallback_thread;
use crate::failure::{Failure, report};
use crate::sync::global::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::global::atomic::{AtomicBool, AtomicUsize};
use crate::sync::global::thread;
use crate::sync::{MODELLING, SHARDS, own_shard};

const PATIENCE: Duration = Duration::from_secs(2);

static COUNTS: [CachePadded<AtomicUsize>; SHARDS] =
    [const { CachePadded::new(AtomicUsize::new(0)) }; SHARDS];
static HAS_FALLBACK_THREAD: AtomicBool = AtomicBool::new(false);

/// Stands for work that should end before the process does.
pub(crate) struct Due(&'static AtomicUsize);

impl Due {
    pub(crate) fn new() -> Self {
        static REGISTER: Once = Once::new();
        REGISTER.call_once(register);
        let count = &*COUNTS[usize::from(own_shard())];
        count.fetch_add(1, Relaxed);
        Self(count)
    }

    pub(super) fn on_fallback_thread() -> Self {
        HAS_FALLBACK_THREAD.store(true, Relaxed);
        Self::new()
    }
}

impl Drop for Due {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Release);
    }
}

fn register() {
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> c_int;
    }

    if cfg!(any(unix, windows)) && !cfg!(miri) && !MODELLING {
        atexit(wait_for_due_work);
    }
}

extern "C" fn wait_for_due_work() {
    let is_any_due = || COUNTS.iter().any(|count| count.load(Acquire) > 0);
    // Once `main` has ended, only the fallback thread can be relied on to finish the work.
    let can_end = HAS_FALLBACK_THREAD.load(Relaxed) && !is_fallback_thread();
    let began = Instant::now();
    // Twice, since work that passes from one count to another can be missed once.
    while is_any_due() || is_any_due() {
        if !can_end || began.elapsed() > PATIENCE {
            let reason = "the program is ending, and a shield or some clean-up has not finished";
            return report(Failure::Stalled(reason.into()));
        }
        thread::sleep(Duration::from_millis(1));
    }
}
