//! A body or a child of a scope, whose failure is the scope's.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::failure::{Exception, catch, contain};
use crate::runtime::job::Node;
use crate::sync::Mutex;
use crate::sync::atomic::AtomicBool;
use crate::sync::atomic::Ordering::Relaxed;

pub(super) enum Fault<E> {
    Panic(Exception),
    Error(E),
}

/// Keeps the first fault of a scope, and stops the scope when it comes.
pub(super) struct Fuse<E> {
    state: Mutex<FuseState<E>>,
    /// Written under the lock. A poll that must see it is ordered after the interrupt that follows.
    is_blown: AtomicBool,
}

enum FuseState<E> {
    /// With the job to interrupt, once the scope is open.
    Intact(Option<Arc<Node>>),
    Blown(Option<Fault<E>>),
}

impl<E> Fuse<E> {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(FuseState::Intact(None)),
            is_blown: AtomicBool::new(false),
        })
    }

    pub(super) fn protect(&self, job: Arc<Node>) {
        *self.state.lock() = FuseState::Intact(Some(job));
    }

    pub(super) fn is_blown(&self) -> bool {
        self.is_blown.load(Relaxed)
    }

    pub(super) fn take_fault(&self) -> Option<Fault<E>> {
        if !self.is_blown() {
            return None;
        }
        match &mut *self.state.lock() {
            FuseState::Intact(_) => None,
            FuseState::Blown(fault) => fault.take(),
        }
    }

    /// A later fault is dropped, which sends a panic to the hook.
    fn blow(&self, fault: Fault<E>) {
        let mut state = self.state.lock();
        let FuseState::Intact(job) = &mut *state else {
            drop(state);
            return contain(|| drop(fault));
        };
        let job = job.take().expect("only an open scope has members");
        *state = FuseState::Blown(Some(fault));
        self.is_blown.store(true, Relaxed);
        drop(state);
        job.hold_result();
        job.interrupt();
    }
}

pin_project! {
    /// Gives its future's value. On a panic or an `Err` it blows the fuse instead, and stays
    /// suspended until the cancellation that this sets off drops it.
    pub(super) struct Member<F: Future, T, E> {
        #[pin]
        future: Option<F>,
        split: fn(F::Output) -> Result<T, E>,
        // Absent in a supervisor's child, which fails alone.
        fuse: Option<Arc<Fuse<E>>>,
    }
}

impl<F: Future, T, E> Member<F, T, E> {
    pub(super) fn new(
        future: F,
        split: fn(F::Output) -> Result<T, E>,
        fuse: Option<Arc<Fuse<E>>>,
    ) -> Self {
        Self { future: Some(future), split, fuse }
    }
}

impl<F: Future, T, E> Future for Member<F, T, E> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let mut this = self.project();
        let Some(future) = this.future.as_mut().as_pin_mut() else {
            return Poll::Pending;
        };
        let fault = match catch(|| future.poll(cx).map(this.split)) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(Ok(value))) => return Poll::Ready(value),
            Ok(Poll::Ready(Err(error))) => Fault::Error(error),
            Err(panic) => Fault::Panic(panic),
        };
        contain(|| this.future.set(None));
        match (this.fuse, fault) {
            (Some(fuse), fault) => fuse.blow(fault),
            (None, Fault::Panic(panic)) => panic.rethrow(),
            (None, Fault::Error(_)) => unreachable!("a supervisor's children have no errors"),
        }
        Poll::Pending
    }
}
