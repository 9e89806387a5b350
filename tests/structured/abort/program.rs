//! Cancels work in every way. Each clean-up prints a line, and any unwinding aborts.

use std::future::{pending, poll_fn};
use std::task::Poll;
use std::time::Duration;
use std::{process, thread};

use cotask::*;

const _: () = assert!(cfg!(panic = "abort"));

/// Endless work, far down a chain of tasks, and a token that fires when it has started.
fn endless(name: &'static str) -> (Task<()>, CancellationToken) {
    let started = CancellationToken::new();
    let signal = started.clone();
    let body = async move {
        signal.cancel();
        pending().await
    };
    let leaf = Task::new(body.finally(async move {
        yield_now().await;
        println!("{name}");
    }));
    ((0..100).fold(leaf, |inner, _| Task::new(async { inner.await })), started)
}

fn main() {
    thread::spawn(|| {
        thread::sleep(Duration::from_secs(120));
        eprintln!("the program hung");
        process::exit(1);
    });
    let pool = CpuThreadPool::new(2);

    let (work, started) = endless("token");
    assert_eq!(blocking_wait(work.schedule_on(&pool).with_cancellation(started)), Err(Cancelled));

    assert_eq!(blocking_wait(timeout(Duration::ZERO, endless("timeout").0)), Err(TimedOut));

    assert_eq!(blocking_wait(collect_any([endless("collect").0, Task::ready(())])), (1, ()));

    let (work, started) = endless("try_scope");
    let failing = try_scope(|s| async move {
        let child = s.spawn(async { Ok(work.await) });
        s.launch(async move {
            started.cancelled().await;
            Err::<(), _>("failed")
        });
        Ok(child.await)
    });
    assert_eq!(blocking_wait(pool.spawn(failing)), Err("failed"));

    let (work, started) = endless("job");
    let handle = pool.spawn(work);
    blocking_wait(started.cancelled());
    handle.job().cancel();
    assert!(blocking_wait(handle.await_try()).unwrap_err().is_cancelled());

    blocking_wait(async {
        let mut work = endless("drop").0.boxed();
        assert!(poll_fn(|cx| Poll::Ready(work.as_mut().poll(cx))).await.is_pending());
    });

    let (work, started) = endless("shutdown");
    let handle = pool.spawn(work);
    let _held = handle.job();
    blocking_wait(started.cancelled());
    pool.shutdown();
    assert!(blocking_wait(handle.await_try()).unwrap_err().is_cancelled());
}
