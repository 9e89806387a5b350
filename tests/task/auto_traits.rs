//! Which types can cross threads and be moved. These are checked when the file compiles.

use std::cell::Cell;
use std::error::Error;
use std::future::Ready;
use std::hash::Hash;
use std::marker::PhantomPinned;
use std::panic::UnwindSafe;
use std::pin::Pin;

use cotask::{
    AsyncBacktrace, CpuThreadPool, Exception, ExecutorRef, Job, LocalTask, Promise, Runnable,
    ScheduledTask, Scope, Scoped, ScopedTask, SemiFuture, Task,
};
use static_assertions::{assert_eq_size, assert_impl_all, assert_not_impl_any};

/// `Send`, but not `Sync`.
type Unshared = Cell<u8>;

assert_impl_all!(Task<Unshared>: Future, Send, Sync);
assert_impl_all!(ScopedTask<'static, Unshared>: Future, Send, Sync, From<Task<Unshared>>);
assert_impl_all!(Task<PhantomPinned>: Unpin);
assert_impl_all!(ScopedTask<'static, PhantomPinned>: Unpin);
assert_impl_all!(LocalTask<'static, PhantomPinned>: Future, Unpin);
assert_not_impl_any!(Task<u8>: Clone);
assert_not_impl_any!(ScopedTask<'static, u8>: Clone);
assert_not_impl_any!(LocalTask<'static, u8>: Clone, Send, Sync);
assert_impl_all!(Pin<Box<Task<u8>>>: Future, Unpin);
assert_eq_size!(Task<[u8; 100]>, usize);

assert_impl_all!(ScheduledTask<Unshared>: Future, Send);
assert_impl_all!(SemiFuture<Unshared>: Future, Send, Unpin);
assert_impl_all!(Promise<Unshared>: Send, Sync);

assert_impl_all!(Exception: Error, Send, Sync);
assert_impl_all!(AsyncBacktrace: Clone, Send, Sync);
assert_impl_all!(ExecutorRef: Clone, Eq, Hash, Send, Sync);
assert_impl_all!(Job: Clone, Eq, Hash, Send, Sync);
assert_impl_all!(Scoped<fn(Scope) -> Ready<u8>, Ready<u8>>: Future, Send, UnwindSafe);
assert_impl_all!(CpuThreadPool: Clone, Default, Send, Sync);
assert_impl_all!(Runnable: Send);
assert_not_impl_any!(Runnable: Clone);
