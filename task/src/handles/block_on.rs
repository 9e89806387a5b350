//! Runs a future that borrows on an executor, while its owner's thread blocks.
//!
//! # Ownership
//!
//! An executor takes only `'static` futures, so [`block_on`] erases the lifetime of one that
//! borrows from its caller. That is sound because:
//!
//! 1. The erased future is reached only through its [`Loan`], which reports that it has been
//!    returned only after the future has been dropped. Its output and its panic do not outlast it:
//!    the one is written to the caller's stack, and the other is `'static`.
//! 2. `block_on` neither returns nor unwinds before that report. Its [`Lender`] is a local that no
//!    caller can forget, and aborts the process if it is dropped too soon.
//!
//! So an executor that leaks the task blocks the caller for ever, and one that drops it or runs it
//! anywhere is harmless. A task drops its future before its handle resolves, so waiting for the
//! handle is enough to avoid the abort; soundness does not rest on that.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::{mem, process};

use super::{SemiFuture, spawn};
use crate::failure::Try;
use crate::runtime::ExecutorRef;
use crate::runtime::signal::Signal;
use crate::sync::Spinner;
use crate::sync::atomic::AtomicBool;
use crate::sync::atomic::Ordering::{Acquire, Release};

type Erased<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

/// Fields are dropped in order, even if the first panics (rule 1).
struct Loan {
    future: Erased<'static>,
    _receipt: Receipt,
}

/// Sets its flag when dropped.
struct Receipt(Arc<AtomicBool>);

/// Aborts when dropped, unless the flag has been set (rule 2).
struct Lender(Arc<AtomicBool>);

/// Runs `future` as a task on `executor`, and blocks until that has ended.
///
/// # Panics
///
/// If the task panics or is cancelled.
pub fn block_on<F: Future<Output: Send> + Send>(executor: ExecutorRef, future: F) -> F::Output {
    let mut output = None;
    let future: Erased<'_> = Box::pin(async { output = Some(future.await) });

    let is_returned = Arc::new(AtomicBool::new(false));
    let lender = Lender(is_returned.clone());
    // SAFETY: rules 1 and 2: all that the future borrows outlives `lender`, and so outlives it.
    let future = unsafe { mem::transmute::<Erased<'_>, Erased<'static>>(future) };
    let ended = wait_for(spawn(executor, Loan { future, _receipt: Receipt(is_returned) }));
    drop(lender);

    match ended {
        Ok(()) => output.expect("the future has ended"),
        Err(exception) => exception.rethrow(),
    }
}

/// Asks the cell directly, because an `.await` would heed the cancellation of the caller's job.
fn wait_for(SemiFuture(mut task): SemiFuture<()>) -> Try<()> {
    let signal = Arc::<Signal>::default();
    let waker = Waker::from(signal.clone());
    while task.poll_outcome(&waker).is_pending() {
        if Spinner::new().spin(|| signal.is_raised().then_some(())).is_none() {
            signal.sleep();
        }
        signal.take();
    }
    task.take_result().expect("the task has ended")
}

impl Future for Loan {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.future.as_mut().poll(cx)
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        self.0.store(true, Release);
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        if !self.0.load(Acquire) {
            // Not `eprintln!`, which could panic instead.
            _ = writeln!(io::stderr(), "cotask: `block_on` was left while its future was in use");
            process::abort();
        }
    }
}
