//! cotask behind the common interfaces.

use cotask::{CpuThreadPool, SemiFuture, Task, blocking_wait};

use super::{Nest, Pool, Sendable, leak};

/// One [`Task`] for each call.
pub struct Tasks;

impl Nest for Tasks {
    type Task<T: Send + 'static> = Task<T>;

    #[inline(always)]
    fn task<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> Task<T> {
        Task::new(future)
    }

    fn block_on(future: impl Future<Output = u64>) -> u64 {
        blocking_wait(future)
    }
}

pub struct Cotask(pub CpuThreadPool);

impl Pool for Cotask {
    type Nest = Tasks;
    type Handle = SemiFuture<u64>;

    fn start(threads: usize) -> &'static Self {
        leak(Self(CpuThreadPool::new(threads)))
    }

    fn spawn(&self, future: impl Sendable) -> Self::Handle {
        self.0.spawn(future)
    }

    fn offload(&self, future: impl Sendable) -> impl Sendable {
        Task::new(future).schedule_on(&self.0)
    }

    fn yield_now() -> impl Future<Output = ()> + Send {
        cotask::yield_now()
    }

    fn collect(
        children: impl Iterator<Item = Task<u64>> + Send,
    ) -> impl Future<Output = Vec<u64>> + Send {
        cotask::collect_all(children)
    }
}
