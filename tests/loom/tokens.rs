//! Cancellation tokens.

use cotask::{CancellationToken, model};

use crate::probes::Tally;
use crate::threads::{race, wait};

/// Runs `observe` while another thread writes the tally and then cancels the token.
fn during_a_cancel<T>(observe: impl FnOnce(&CancellationToken, &Tally) -> T) -> T {
    let (token, writes) = (CancellationToken::new(), Tally::default());
    let (shared, write) = (token.clone(), writes.adder());
    let cancel = move || {
        write();
        shared.cancel();
    };
    race(cancel, || observe(&token, &writes)).1
}

#[test]
fn a_cancelled_token_shows_what_the_canceller_wrote() {
    model(|| during_a_cancel(|token, writes| assert!(!token.is_cancelled() || writes.get() == 1)));
}

#[test]
fn a_waiter_is_woken() {
    model(|| {
        during_a_cancel(|token, writes| {
            wait(token.cancelled());
            assert_eq!(writes.get(), 1);
        });
    });
}

#[test]
fn a_new_callback_runs_once() {
    model(|| {
        let (_callback, writes) =
            during_a_cancel(|token, writes| (token.on_cancel(writes.adder()), writes.clone()));
        assert_eq!(writes.get(), 2);
    });
}

#[test]
fn a_callback_that_is_removed_is_dropped_once() {
    model(|| {
        let drops = Tally::default();
        let captured = drops.on_drop();
        during_a_cancel(|token, _| drop(token.on_cancel(|| drop(captured))));
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_new_child_is_cancelled() {
    model(|| assert!(during_a_cancel(|token, _| token.child().child()).is_cancelled()));
}

#[test]
fn two_cancels_run_a_callback_once() {
    model(|| {
        let calls = Tally::default();
        let _callback = during_a_cancel(|token, _| {
            let callback = token.on_cancel(calls.adder());
            token.cancel();
            callback
        });
        assert_eq!(calls.get(), 1);
    });
}

#[test]
fn a_child_that_is_dropped_meanwhile_leaves_its_sibling_cancelled() {
    model(|| {
        let parent = CancellationToken::new();
        let (leaving, staying) = (parent.child(), parent.child());
        race(move || parent.cancel(), || drop(leaving));
        assert!(staying.is_cancelled());
    });
}

#[test]
fn a_child_that_is_born_cancelled_shows_what_the_canceller_wrote() {
    model(|| {
        during_a_cancel(|token, writes| {
            assert!(!token.child().is_cancelled() || writes.get() == 1)
        });
    });
}

#[test]
fn a_token_that_skips_its_dropped_parent_still_hears_from_above() {
    model(|| {
        let (root, writes) = (CancellationToken::new(), Tally::default());
        let (token, write) = (root.child().child(), writes.adder());
        let cancel = move || {
            write();
            root.cancel();
        };
        let (_, child) = race(cancel, || {
            let child = token.child();
            assert!(!child.is_cancelled() || writes.get() == 1);
            child
        });
        assert!(token.is_cancelled() && child.is_cancelled());
    });
}
