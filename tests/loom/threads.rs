//! Threads for models, and the weakest executor that there can be.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use cotask::{Executor, ExecutorRef, Roster, Runnable, SemiFuture};
use loom::sync::{Condvar, Mutex};
use loom::thread::{self, JoinHandle};

const STACK_WORDS: usize = 32 << 10;

loom::thread_local! {
    static QUEUE: RefCell<VecDeque<Runnable>> = RefCell::default();
}

/// Leaves each runnable to the thread that submitted it. So a task moves to whichever thread wakes
/// it, and no queue supplies an ordering that the task's own state lacks.
#[derive(Clone, Default)]
pub struct Submitter(pub Option<Arc<Roster>>);

impl Executor for Submitter {
    fn submit(&self, runnable: Runnable) {
        QUEUE.with(|queue| queue.borrow_mut().push_back(runnable));
    }

    fn roster(&self) -> Option<Arc<Roster>> {
        self.0.clone()
    }
}

/// Runs each runnable on a new thread, for the few models in which a task must not wait for its
/// waker.
#[derive(Clone)]
pub struct ThreadPerRunnable;

impl Executor for ThreadPerRunnable {
    fn submit(&self, runnable: Runnable) {
        spawn(|| runnable.run());
    }
}

pub fn executor() -> ExecutorRef {
    ExecutorRef::new(&Submitter::default())
}

/// Takes the oldest runnable that this thread has submitted, to run it somewhere else.
pub fn take_runnable() -> Runnable {
    next_runnable().expect("a runnable has been submitted")
}

fn next_runnable() -> Option<Runnable> {
    QUEUE.with(|queue| queue.borrow_mut().pop_front())
}

pub fn run_queued() {
    std::iter::from_fn(next_runnable).for_each(Runnable::run);
}

/// Starts a task, and gives its first step unrun.
pub fn queued<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> (SemiFuture<T>, Runnable) {
    (executor().spawn(future), take_runnable())
}

/// Starts a task, and runs it and its children until they suspend.
pub fn suspended<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> SemiFuture<T> {
    let handle = executor().spawn(future);
    run_queued();
    assert!(!handle.is_ready());
    handle
}

/// Runs `work` on a new thread, and then the runnables that it submitted.
pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    thread::Builder::new().stack_size(STACK_WORDS).spawn(|| then_run_queued(work)).unwrap()
}

/// Runs `there` on a new thread against `here` on this one, and waits for both and their runnables.
pub fn race<A: Send + 'static, B>(
    there: impl FnOnce() -> A + Send + 'static,
    here: impl FnOnce() -> B,
) -> (A, B) {
    let there = spawn(there);
    let here = then_run_queued(here);
    (there.join().unwrap(), here)
}

fn then_run_queued<T>(work: impl FnOnce() -> T) -> T {
    let output = work();
    run_queued();
    output
}

/// Blocks on `future`, and runs this thread's runnables meanwhile.
pub fn wait<F: Future>(future: F) -> F::Output {
    #[derive(Default)]
    struct Woken(Mutex<bool>, Condvar);

    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            *self.0.lock().unwrap() = true;
            self.1.notify_one();
        }
    }

    let (mut future, woken) = (pin!(future), Arc::<Woken>::default());
    let waker = Waker::from(woken.clone());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        run_queued();
        let mut is_woken = woken.0.lock().unwrap();
        while !std::mem::take(&mut *is_woken) {
            is_woken = woken.1.wait(is_woken).unwrap();
        }
    }
}

/// Polls with a waker that does nothing.
pub fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// The output of a future that must have ended by now.
#[track_caller]
pub fn ended<F: Future>(future: F) -> F::Output {
    let Poll::Ready(output) = poll_once(&mut pin!(future)) else {
        panic!("the future has not ended, and no thread is left to end it");
    };
    output
}

/// The value of a task that must have ended by now, or `None` if it was cancelled.
#[track_caller]
pub fn unless_cancelled<T>(task: SemiFuture<T>) -> Option<T> {
    match ended(task.await_try()) {
        Ok(value) => Some(value),
        Err(exception) if exception.is_cancelled() => None,
        Err(exception) => exception.rethrow(),
    }
}
