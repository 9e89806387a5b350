//! Polls a future by hand, so that a lost wake fails at once instead of hanging.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};

pub struct Stepper<F> {
    future: Pin<Box<F>>,
    woken: Arc<Flag>,
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl<F: Future> Stepper<F> {
    pub fn new(future: F) -> Self {
        Self { future: Box::pin(future), woken: Arc::new(Flag(true.into())) }
    }

    /// Runs `future` until it waits, which it must.
    #[track_caller]
    pub fn suspended(future: F) -> Self {
        let mut this = Self::new(future);
        assert!(this.run().is_pending(), "the future ended without waiting");
        this
    }

    /// Polls once, woken or not.
    pub fn poll(&mut self) -> Poll<F::Output> {
        self.woken.0.store(false, SeqCst);
        self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.woken.clone())))
    }

    /// Polls for as long as the future has been woken.
    pub fn run(&mut self) -> Poll<F::Output> {
        while self.woken.0.load(SeqCst) {
            if let Poll::Ready(output) = self.poll() {
                return Poll::Ready(output);
            }
        }
        Poll::Pending
    }

    /// Runs the future to its end, which must need no further wake from outside.
    #[track_caller]
    pub fn finish(mut self) -> F::Output {
        let Poll::Ready(output) = self.run() else { panic!("the future waits, and was not woken") };
        output
    }

    /// The same future with a new waker. A wake of the old one no longer counts.
    pub fn with_new_waker(self) -> Self {
        Self { woken: Arc::new(Flag(true.into())), ..self }
    }
}
