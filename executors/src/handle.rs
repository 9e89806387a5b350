//! What the handles of the executors have in common.

/// Makes `$handle` an executor that stands for the `ExecutorRef` in its `executor` field.
macro_rules! executor_handle {
    ($handle:ident) => {
        impl $handle {
            /// A reference to this executor, equal to the
            /// [`current_executor`](cotask_task::current_executor) of its tasks.
            #[inline]
            pub fn executor(&self) -> cotask_task::ExecutorRef {
                self.executor.clone()
            }

            /// Queues `future` as a task on this executor, with the caller's context and no parent job.
            /// Dropping the handle detaches the task. Its panic goes to the handle, or else to the
            /// [failure hook](cotask_task::set_failure_hook).
            #[inline]
            pub fn spawn<F>(&self, future: F) -> cotask_task::SemiFuture<F::Output>
            where
                F: IntoFuture<Output: Send + 'static, IntoFuture: Send + 'static>,
            {
                self.executor.spawn(future)
            }
        }

        impl cotask_task::Executor for $handle {
            fn submit(&self, runnable: cotask_task::Runnable) {
                self.executor.submit(runnable);
            }

            #[inline]
            fn executor_ref(&self) -> Option<cotask_task::ExecutorRef> {
                Some(self.executor())
            }
        }
    };
}

pub(crate) use executor_handle;
