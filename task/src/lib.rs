//! The task type of `cotask`, with its jobs, scopes, contexts and timers.
//!
//! A library can depend on this crate alone. It has no executor, and starts no thread until a timer,
//! a forced yield or abandoned clean-up needs one. Programs use `cotask`, which adds a pool and
//! `blocking_wait`.
//!
//! | Feature | Gives |
//! |---|---|
//! | `macros` (default) | `#[task]` and `task_block!` |
//! | `tokio` | abandoned clean-up ends on the current tokio runtime |
//! | `tracing` | the current span follows a task across hops, launches and any depth |
//!
//! WebAssembly has no clock, so `sleep`, `timeout` and the other timers are left out there.
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg_attr(
    target_family = "wasm",
    allow(unused, reason = "some of it serves only threads and timers")
)]

/// Implements `Debug` as the bare name, for types that hold futures and closures.
macro_rules! opaque_debug {
    ($($name:ident $([$($parameter:tt),+])? $(where ($($bound:tt)+))?;)+) => {$(
        impl $(<$($parameter),+>)? ::std::fmt::Debug for $name $(<$($parameter),+>)? $(where $($bound)+)? {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )+};
}

// From the bottom up: no module uses one that comes after it.
mod sync;

mod failure;
mod memory;
mod stack;

mod context;
mod frame;
mod notify;

mod runtime;

mod handles;

mod steal;
#[allow(unnameable_types, reason = "`Linkable` is sealed")]
mod trampoline;

mod task;

mod combinators;

pub use combinators::cancel::{
    CancelCallback, CancelOn, Cancellation, CancellationToken, DetachOnCancel, Exit, Guarded,
    WithCancellation, bracket,
};
pub use combinators::collect::{
    CollectAll, CollectAny, CollectTuple, ForkAll, ForkJoin, ForkReduce, FutureTuple,
    TryCollectAll, TryCollectTuple, TryForkAll, TryForkJoin, collect_all, collect_all_windowed,
    collect_any, collect_tuple, fork_all, fork_join, fork_reduce, try_collect_all,
    try_collect_all_windowed, try_collect_tuple, try_fork_all, try_fork_join,
};
pub use combinators::ext::TaskExt;
pub use combinators::scope::{
    AsyncScope, JoinScope, Scope, Scoped, TryScope, TryScoped, scope, supervisor_scope, try_scope,
};
#[cfg(not(target_family = "wasm"))]
pub use combinators::time::{
    Backoff, Interval, Retry, Sleep, Tick, Timeout, interval, now, retry, sleep, sleep_until,
    timeout, timeout_at,
};
pub use context::{Interceptor, TaskContext, WithContext, WithValue};
#[cfg(feature = "macros")]
pub use cotask_macros::task_of_task_crate as task;
pub use failure::{Cancelled, Exception, Failure, TimedOut, Try, set_failure_hook};
pub use frame::AsyncBacktrace;
pub use handles::{
    AwaitTry, CancelOnDrop, Job, Join, Promise, ScheduledTask, SemiFuture, Shared, Suspend,
    TryHandle, promise, suspend,
};
pub use runtime::ambient::{async_backtrace, check_cancelled, current_executor, is_cancelled};
pub use runtime::job::JobState;
#[cfg(cotask_loom)]
pub use runtime::model::{model, model_with_preemptions};
pub use runtime::yielding::{YieldNow, yield_now};
pub use runtime::{Alarm, Clock, Executor, ExecutorRef, Next, Roster, Runnable, RunnableId};
pub use task::{LocalTask, ScopedTask, Task};
pub use trampoline::WithStackLimit;

/// What the code that `#[task]` and `task_block!` write refers to. Not a public interface.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "macros")]
    pub use cotask_macros::expand_task_block;

    #[cfg(all(feature = "macros", feature = "tracing"))]
    pub use crate::context::in_span;
    #[cfg(feature = "macros")]
    pub use crate::task::Expected;
    pub use crate::trampoline::{AnyOperand, DirectAwait, Operand};
}

/// What `cotask-executors`, `cotask-blocking` and the tests need. It may change in any release, so
/// those crates depend on one exact version of this one.
#[doc(hidden)]
pub mod __internal {
    pub use crate::failure::{contain, report};
    pub use crate::handles::{block_on, spawn};
    pub use crate::runtime::LocalQueue;
    pub use crate::runtime::blocked::block_in_place;
    pub use crate::runtime::cell::spawn_must_finish;
    pub use crate::runtime::executor::fallback::{fallback_thread, is_fallback_thread};
    #[cfg(feature = "tokio")]
    pub use crate::runtime::executor::tokio_runtime::tokio_worker_flavor;
    pub use crate::runtime::preempt::inject_yields;
    pub use crate::runtime::root::{BlockedThread, RootBody, RootJob};
    pub use crate::runtime::signal::Signal;
    pub use crate::steal::{ForkRegistry, Loan, Thief};

    pub mod sync {
        pub use crate::sync::{
            Condvar, MODELLING, Mutex, MutexGuard, PerThread, Spinner, atomic, global, per_thread,
            thread,
        };
        #[cfg(cotask_loom)]
        pub use crate::sync::{Slot, loom_thread_local};
    }
}
