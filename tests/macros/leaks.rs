//! A borrowing task that is leaked while it waits is never touched again, for its borrows may
//! have ended. Each test leaks one in its own way, frees what it borrowed, and wakes it.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::thread;

use cotask::{ScopedTask, Task, blocking_wait, task, yield_now};
use macro_rules_attribute::apply;

use crate::support::chains::TRAMPOLINED_DEPTH;
use crate::support::watchdog;

#[derive(Default)]
struct Probe {
    waker: Mutex<Option<Waker>>,
    freed: AtomicBool,
    touched_after_free: AtomicBool,
}

/// What the child borrows. It is on the heap so that a sanitizer sees a late read too.
struct Local {
    probe: Arc<Probe>,
    byte: Box<u8>,
}

impl Drop for Local {
    fn drop(&mut self) {
        self.probe.freed.store(true, Relaxed);
    }
}

/// Waits for ever, and reads its borrow whenever it is polled or dropped.
struct Reader<'a> {
    probe: Arc<Probe>,
    byte: &'a u8,
}

impl Reader<'_> {
    fn read(&self) {
        self.probe.touched_after_free.fetch_or(self.probe.freed.load(Relaxed), Relaxed);
        std::hint::black_box(*self.byte);
    }
}

impl Future for Reader<'_> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.read();
        *self.probe.waker.lock().unwrap() = Some(cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        self.read();
    }
}

#[task]
async fn child(local: &Local) {
    Reader { probe: local.probe.clone(), byte: &local.byte }.await;
}

#[task]
async fn chain(local: &Local, depth: usize) {
    if depth == 0 { child(local).await } else { chain(local, depth - 1).await }
}

fn forget<F: ?Sized>(future: Pin<Box<F>>) {
    /// Keeps a leak detector quiet about the leaks that are meant.
    static FORGOTTEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    FORGOTTEN.lock().unwrap().push((&raw const *future).addr());
    mem::forget(future);
}

/// Polls `future` once, as part of the calling task, and leaks it.
async fn leak(future: impl Future) {
    let mut future = Box::pin(future);
    let poll = poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await;
    assert!(poll.is_pending());
    forget(future);
}

#[task]
async fn leak_at(depth: usize, leaker: fn(Local) -> Task<()>) {
    if depth > 0 {
        return leak_at(depth - 1, leaker).await;
    }
    let probe = Arc::<Probe>::default();
    leaker(Local { probe: probe.clone(), byte: Box::new(0) }).await;
    assert!(probe.freed.load(Relaxed));
    let waker = probe.waker.lock().unwrap().take();
    waker.expect("the child has run").wake();
    for _ in 0..3 {
        yield_now().await;
    }
    assert!(!probe.touched_after_free.load(Relaxed));
}

/// Tries `leaker` where tasks are polled inline, where the trampoline takes over, and below that.
fn assert_left_alone(leaker: fn(Local) -> Task<()>) {
    watchdog(move || {
        for depth in (0..100).chain([TRAMPOLINED_DEPTH]) {
            blocking_wait(leak_at(depth, leaker));
        }
    });
}

/// Frees `local`, and suspends so that the trampoline has its chance while the leaker still runs.
async fn free(local: Local) {
    let probe = local.probe.clone();
    drop(local);
    probe.waker.lock().unwrap().iter().for_each(Waker::wake_by_ref);
    yield_now().await;
}

/// Defines a test whose leaker is a `#[task]` with this body.
macro_rules! leak_test {
    ($name:ident, |$local:ident| $($body:tt)*) => {
        #[test]
        fn $name() {
            #[task]
            async fn leaker($local: Local) {
                $($body)*;
                free($local).await;
            }
            assert_left_alone(leaker);
        }
    };
}

leak_test!(while_boxed, |local| leak(child(&local)).await);

leak_test!(in_an_async_block, |local| leak(async { child(&local).await }).await);

leak_test!(in_an_async_closure, |local| {
    let closure = async || child(&local).await;
    leak(closure()).await
});

leak_test!(in_a_nested_function, |local| {
    async fn nested(local: &Local) {
        child(local).await;
    }
    leak(nested(&local)).await
});

leak_test!(in_a_task_made_by_hand, |local| {
    leak(ScopedTask::new(async { child(&local).await })).await
});

leak_test!(beneath_direct_awaits, |local| leak(chain(&local, 100)).await);

macro_rules! leaking {
    ($($body:tt)*) => {
        leak(async { $($body)* }).await
    };
}

leak_test!(in_a_macro_call, |local| leaking!(child(&local).await));

leak_test!(after_waiting_through_several_polls, |local| {
    let mut future = Box::pin(chain(&local, 100));
    for _ in 0..3 {
        assert!(poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await.is_pending());
        yield_now().await;
    }
    forget(future)
});

leak_test!(by_another_thread_with_the_parents_waker, |local| {
    poll_fn(|cx| {
        let (waker, local) = (cx.waker(), &local);
        let poll_and_forget = move || {
            let mut future = Box::pin(chain(local, 100));
            assert!(future.as_mut().poll(&mut Context::from_waker(waker)).is_pending());
            forget(future);
        };
        thread::scope(|scope| scope.spawn(poll_and_forget).join().unwrap());
        Poll::Ready(())
    })
    .await
});

/// An attribute that moves the function's body into an async block, and leaks that.
macro_rules! leak_body {
    ($(#[$attribute:meta])* async fn $name:ident($local:ident: Local) $body:block) => {
        $(#[$attribute])*
        async fn $name($local: Local) {
            leak(async { $body }).await;
            free($local).await;
        }
    };
}

#[test]
fn under_a_second_attribute() {
    #[task]
    #[apply(leak_body!)]
    async fn attribute_below(local: Local) {
        child(&local).await;
    }
    #[apply(leak_body!)]
    #[task]
    async fn attribute_above(local: Local) {
        child(&local).await;
    }

    assert_left_alone(attribute_below);
    assert_left_alone(attribute_above);
}
