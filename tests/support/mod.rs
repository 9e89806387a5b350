//! Helpers that the test binaries share.
#![allow(dead_code, reason = "each binary uses a part")]

pub mod chains;
pub mod process;
pub mod stepper;
pub mod tally;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Condvar, Mutex, Once};
use std::time::Duration;
use std::{panic, thread};

/// The program that runs the tests, if they are built for another processor.
pub const EMULATOR: Option<&str> = option_env!("COTASK_TEST_EMULATOR");

const PATIENCE: Duration =
    Duration::from_secs(if cfg!(miri) || EMULATOR.is_some() { 3600 } else { 120 });

/// Scales a size down for Miri, which is thousands of times slower, and less so for an emulator.
pub const fn scaled(size: usize) -> usize {
    match size {
        101.. if cfg!(miri) => 100,
        5001.. if EMULATOR.is_some() => 5000,
        _ => size,
    }
}

/// [`scaled`], for levels that each take stack. AddressSanitizer misreports a panic beneath 64 MiB of it.
pub const fn scaled_nesting(levels: usize) -> usize {
    scaled(if cfg!(cotask_sanitize) && levels > 2000 { 2000 } else { levels })
}

/// Runs `test` on a thread of its own, and fails if it hangs.
pub fn watchdog<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    on_stack(2 << 20, test)
}

/// [`watchdog`] on a stack of 128 KiB.
pub fn small_stack<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    on_stack(128 << 10, test)
}

/// The stack for a thread that may nest deeply. Sanitizers cannot follow a change of stack, so under
/// them it is large enough for none to be needed.
pub const fn stack_size(bytes: usize) -> usize {
    if cfg!(cotask_sanitize) { 4 << 30 } else { bytes }
}

/// [`watchdog`] on a stack of `bytes`.
pub fn on_stack<T: Send + 'static>(bytes: usize, test: impl FnOnce() -> T + Send + 'static) -> T {
    let (running, ended) = mpsc::channel::<()>();
    let thread = thread::Builder::new().stack_size(stack_size(bytes)).spawn(move || {
        let _running = running;
        test()
    });
    assert_ne!(ended.recv_timeout(PATIENCE), Err(RecvTimeoutError::Timeout), "the test hung");
    thread.unwrap().join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Every failure that the hook has seen, by its text.
static FAILURES: (Mutex<Vec<String>>, Condvar) = (Mutex::new(Vec::new()), Condvar::new());

/// The failures whose text contains a marker. The hook is global, so each test picks its own.
pub struct Reported(String);

impl Reported {
    /// Call this before the failure can happen.
    pub fn containing(marker: impl Into<String>) -> Self {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            cotask::set_failure_hook(|failure| {
                FAILURES.0.lock().unwrap().push(failure.to_string());
                FAILURES.1.notify_all();
            });
        });
        Self(marker.into())
    }

    pub fn so_far(&self) -> Vec<String> {
        self.among(&FAILURES.0.lock().unwrap())
    }

    /// Blocks until there are at least `count`.
    pub fn wait_for(&self, count: usize) -> Vec<String> {
        let all = FAILURES.0.lock().unwrap();
        self.among(&FAILURES.1.wait_while(all, |all| self.among(all).len() < count).unwrap())
    }

    fn among(&self, all: &[String]) -> Vec<String> {
        all.iter().filter(|text| text.contains(&self.0)).cloned().collect()
    }
}
