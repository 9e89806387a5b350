//! The failure hook: the last stop for what no caller can be told.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::{fmt, mem};

use super::{Exception, catch};
use crate::sync::global::Mutex;

type Hook = Arc<dyn Fn(&Failure) + Send + Sync>;

static HOOK: Mutex<Option<Hook>> = Mutex::new(None);

/// Something that went wrong with nobody there to be told.
#[derive(Debug)]
#[non_exhaustive]
pub enum Failure {
    /// A panic in a detached task, in a second sibling, or in a destructor or callback.
    UnreceivedPanic(Exception),
    /// An executor is held up, or the program is ending with clean-up undone. The text says which.
    Stalled(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnreceivedPanic(panic) => write!(f, "nobody received this panic: {panic}"),
            Self::Stalled(reason) => f.write_str(reason),
        }
    }
}

/// Replaces the process-wide failure hook. The default prints a line on standard error.
///
/// The hook sees each [`Failure`] once, on the thread that found it and under no lock. A panic in
/// the hook goes no further.
///
/// ```
/// use cotask::{CpuThreadPool, set_failure_hook};
///
/// let (sender, failures) = std::sync::mpsc::channel();
/// set_failure_hook(move |failure| sender.send(failure.to_string()).unwrap());
///
/// let pool = CpuThreadPool::new(1);
/// drop(pool.spawn(async { panic!("lost") }));
/// assert!(failures.recv().unwrap().contains("lost"));
/// ```
pub fn set_failure_hook(hook: impl Fn(&Failure) + Send + Sync + 'static) {
    let replaced = HOOK.lock().replace(Arc::new(hook));
    drop(replaced);
}

/// Passes `failure` to the hook. Never unwinds.
#[cold]
pub fn report(failure: Failure) {
    let hook = HOOK.lock().clone();
    swallow(|| match hook {
        Some(hook) => hook(&failure),
        None => drop(writeln!(io::stderr(), "cotask: {failure}")),
    });
    swallow(|| drop(failure));
}

/// Runs user code whose panic has no receiver, such as a destructor, and reports that panic.
#[inline]
pub fn contain(work: impl FnOnce()) {
    drop(catch(work));
}

/// Reporting a panic of the reporting itself might never end, so these are dropped.
fn swallow(work: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work))
        && let Err(again) = panic::catch_unwind(AssertUnwindSafe(|| drop(payload)))
    {
        mem::forget(again);
    }
}
