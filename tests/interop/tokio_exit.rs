//! Tasks that are still there when a runtime shuts down, and then the program.

use std::future::pending;
use std::thread;
use std::time::Duration;

use cotask::{TaskExt, TokioExecutor, blocking_wait, sleep};
use futures::FutureExt;
use tokio::sync::oneshot;

use crate::support::process::isolated_under;
use crate::support::watchdog;
use crate::{HOUR, multi_thread};

#[test]
fn a_wake_after_the_shutdown_drops_no_task_under_the_wakers_lock() {
    watchdog(|| {
        let (runtime, (sender, receiver)) = (multi_thread(), async_channel::bounded::<()>(1));
        let (waiting, is_waiting) = oneshot::channel();
        let task = TokioExecutor::new(runtime.handle().clone())
            .spawn(async move { futures::join!(receiver.recv(), async { waiting.send(()) }).0 });
        // The one worker has suspended the task before it gets to this.
        runtime.block_on(runtime.spawn(is_waiting)).unwrap().unwrap();
        runtime.spawn(pending().map(|()| drop(sender)));
        drop(runtime);
        assert!(blocking_wait(task.await_try()).unwrap_err().is_cancelled());
    });
}

/// Ends a process in which a task of each kind has armed `clean_up`, and gives its standard error.
fn exit_with<C: Future<Output = ()> + Send + 'static>(clean_up: fn() -> C) -> Option<String> {
    isolated_under(&[], move || {
        let runtime = multi_thread();
        let task = |armed: oneshot::Sender<()>| {
            let body = async {
                armed.send(()).unwrap();
                tokio::time::sleep(HOUR).await;
            };
            body.finally(clean_up())
        };
        let [(first, is_first_armed), (second, is_second_armed)] =
            [(); 2].map(|()| oneshot::channel());
        runtime.spawn(task(first));
        TokioExecutor::new(runtime.handle().clone()).spawn(task(second));
        _ = runtime.block_on(runtime.spawn(futures::future::join(is_first_armed, is_second_armed)));
    })
}

#[test]
fn clean_up_that_a_shutdown_leaves_runs_before_the_program_ends() {
    let clean_up = || async {
        thread::sleep(Duration::from_millis(50));
        sleep(Duration::from_millis(1)).await;
        eprintln!("cleaned");
    };
    let Some(stderr) = exit_with(clean_up) else { return };
    assert_eq!(stderr, "cleaned\ncleaned\n");
}

#[test]
fn clean_up_that_does_not_end_in_time_is_reported() {
    let Some(stderr) = exit_with(|| sleep(HOUR)) else { return };
    assert!(stderr.contains("clean-up has not finished"), "{stderr}");
}
