//! Places to fork in, and ways to put a child on a thief.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Barrier, Condvar, Mutex};
use std::task::Poll;
use std::thread::{self, ThreadId};

use cotask::{CpuThreadPool, ExecutorRef, SerialExecutor, Task, blocking_wait, fork_join, task};

use crate::support::{stack_size, watchdog};

pub fn pool(workers: usize) -> CpuThreadPool {
    let stack = stack_size(2 << 20).min(256 << 20);
    CpuThreadPool::builder().threads(workers).stack_size(stack).build().unwrap()
}

/// Runs `test` on a new pool, under a watchdog.
pub fn on_pool<T: Send + 'static>(
    workers: usize,
    test: impl Future<Output = T> + Send + 'static,
) -> T {
    watchdog(move || pool(workers).block_on(test))
}

/// Runs `test` in each place where a fork has no thieves.
pub fn in_place<F: Future<Output = ()> + Send + 'static>(test: fn() -> F) {
    watchdog(move || {
        blocking_wait(test());
        futures::executor::block_on(test());
        let pool = pool(4);
        blocking_wait(ExecutorRef::new(&SerialExecutor::new(&pool)).spawn(test()));
        blocking_wait(pool.run(move || blocking_wait(test())));
    });
}

/// Runs `test` in place, and on pools of several sizes.
pub fn everywhere<F: Future<Output = ()> + Send + 'static>(test: fn() -> F) {
    in_place(test);
    [1, 2, 16].into_iter().for_each(|workers| on_pool(workers, test()));
}

pub fn this_thread() -> ThreadId {
    thread::current().id()
}

/// Forks so that `thiefs` starts on another thread, while `owners` starts on this one.
pub async fn apart<A, B>(owners: A, thiefs: B) -> (A::Output, B::Output)
where
    A: Future<Output: Send> + Send,
    B: Future<Output: Send> + Send,
{
    let barrier = Barrier::new(2);
    fork_join(after(&barrier, owners), after(&barrier, thiefs)).await
}

/// Blocks its thread at `barrier`, and then runs `future`.
pub async fn after<F: Future>(barrier: &Barrier, future: F) -> F::Output {
    barrier.wait();
    future.await
}

/// [`apart`], with `first` on the owner or on the thief.
pub async fn either_way<A, B>(is_first_stolen: bool, first: A, second: B)
where
    A: Future<Output = ()> + Send,
    B: Future<Output = ()> + Send,
{
    if is_first_stolen {
        apart(second, first).await
    } else {
        apart(first, second).await
    };
}

/// A one-way flag that threads block on.
#[derive(Clone, Default)]
pub struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub fn is_open(&self) -> bool {
        *self.0.0.lock().unwrap()
    }

    pub fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |is_open| !*is_open));
    }
}

/// Never suspends of its own accord, and never ends.
pub async fn busy() {
    loop {
        Task::ready(()).await;
    }
}

pub async fn poll_once<F: Future>(mut future: Pin<&mut F>) -> Poll<F::Output> {
    poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await
}

/// Calls `action` before each poll of `future`.
pub async fn before_each_poll<F: Future>(mut action: impl FnMut(), future: F) -> F::Output {
    let mut future = pin!(future);
    poll_fn(|cx| {
        action();
        future.as_mut().poll(cx)
    })
    .await
}

/// Counts the leaves of a full binary tree.
#[task]
pub async fn leaves(depth: u32) -> usize {
    if depth == 0 {
        return 1;
    }
    let (left, right) = fork_join(leaves(depth - 1), leaves(depth - 1)).await;
    left + right
}
