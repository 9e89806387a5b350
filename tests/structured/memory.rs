//! Things that come and go leave nothing behind.

use std::future::pending;

use cotask::{
    AsyncScope, CancellationToken, TaskExt, blocking_wait, collect_all, timeout, yield_now,
};

use crate::heap::bytes_held_by_this_thread;
use crate::kit::{poll_once, seconds};
use crate::support::{scaled, watchdog};

const ROUNDS: usize = scaled(match (cfg!(cotask_sanitize), cfg!(debug_assertions)) {
    (true, _) => 5000,
    (false, true) => 50_000,
    (false, false) => 1_000_000,
});

/// Runs `round` over and over on one thread, and fails if that keeps as much as a byte a round.
fn assert_flat(mut round: impl AsyncFnMut()) {
    blocking_wait(async {
        let mut held = [0; 2];
        for (held, rounds) in held.iter_mut().zip([100, ROUNDS]) {
            for _ in 0..rounds {
                round().await;
            }
            *held = bytes_held_by_this_thread();
        }
        assert!(held[1] - held[0] < ROUNDS.cast_signed(), "from {} bytes to {}", held[0], held[1]);
    });
}

#[test]
#[should_panic = "bytes to"]
fn the_measure_sees_a_leak() {
    let mut kept = Vec::new();
    assert_flat(async || kept.push(0_u16));
}

#[test]
fn child_tokens_callbacks_and_waiters_leave_a_token_as_it_was() {
    watchdog(|| {
        let root = CancellationToken::new();
        let _long_lived = root.child();
        assert_flat(async || {
            root.child().child().cancel();
            drop(root.on_cancel(|| {}));
            yield_now().with_cancellation(root.clone()).await.unwrap();
        });
    });
}

#[test]
fn an_async_scope_holds_nothing_for_children_that_have_ended() {
    watchdog(|| {
        let server = AsyncScope::supervisor();
        let _long_lived = server.launch_lazy(pending::<()>());
        assert_flat(async || {
            server.spawn(async { Box::new(0_u8) });
            server.launch_lazy(async {}).cancel();
            server.spawn(async {}).await;
        });
    });
}

#[test]
fn a_long_lived_job_holds_nothing_for_work_that_it_has_awaited_or_adopted() {
    watchdog(|| {
        assert_flat(async || {
            collect_all([yield_now().shield()]).await;
            assert!(poll_once(&mut pending::<()>().finally(async {})).await.is_pending());
        });
    });
}

#[test]
fn timeouts_that_never_fire_are_freed_at_once() {
    watchdog(|| assert_flat(async || timeout(seconds(3600), yield_now()).await.unwrap()));
}

#[test]
fn a_token_gives_back_the_room_for_a_spike_of_children() {
    let root = CancellationToken::new();
    let before = bytes_held_by_this_thread();
    drop(Vec::from_iter((0..2000).map(|_| root.child())));
    assert_eq!(bytes_held_by_this_thread(), before);
}

#[test]
fn a_live_scope_holds_nothing_for_lazy_jobs_that_nothing_can_start() {
    watchdog(|| {
        let server = AsyncScope::new();
        assert_flat(async || drop(server.launch_lazy(async {})));
    });
}

#[test]
fn a_token_that_keeps_being_replaced_by_its_child_holds_no_line_of_them() {
    watchdog(|| {
        let root = CancellationToken::new();
        let mut token = root.child();
        assert_flat(async || token = token.child());
        root.cancel();
        assert!(token.is_cancelled());
    });
}
