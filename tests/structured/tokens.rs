//! Tokens and their callbacks.

use std::sync::{Arc, Barrier, Mutex, mpsc};
use std::{hint, thread};

use cotask::{CancelCallback, CancellationToken};
use futures::FutureExt;

use crate::kit::{Log, everywhere, fired_token, throw};
use crate::support::{Reported, scaled, small_stack, watchdog};

fn logging(token: &CancellationToken, log: &Log, entry: &'static str) -> CancelCallback {
    let log = log.clone();
    token.on_cancel(move || log.push(entry))
}

#[test]
fn a_token_fires_its_descendants_and_no_others() {
    let root = CancellationToken::new();
    let (left, right) = (root.child(), root.child());
    let leaf = left.child();
    left.clone().cancel();
    assert_eq!([&root, &left, &right, &leaf].map(|t| t.is_cancelled()), [false, true, false, true]);
    assert!(left.child().is_cancelled());
}

#[test]
fn dropping_a_middle_token_neither_fires_nor_cuts_off_its_child() {
    let root = CancellationToken::new();
    let grandchild = root.child().child();
    assert!(!grandchild.is_cancelled());
    root.cancel();
    assert!(grandchild.is_cancelled());
}

#[test]
fn callbacks_run_once_newest_first_before_cancel_returns() {
    let (token, log) = (CancellationToken::new(), Log::default());
    let _kept = ["old", "new"].map(|entry| logging(&token, &log, entry));
    drop(logging(&token, &log, "removed"));
    token.cancel();
    assert_eq!(log.entries(), ["new", "old"]);
    token.cancel();
    assert_eq!(log.entries(), ["new", "old"]);
}

#[test]
fn a_callback_on_a_fired_token_runs_at_once() {
    let log = Log::default();
    let _kept = logging(&fired_token(), &log, "called");
    assert_eq!(log.entries(), ["called"]);
}

#[test]
fn a_callback_sees_every_descendant_fired_and_may_use_the_token() {
    watchdog(|| {
        let (root, log) = (CancellationToken::new(), Log::default());
        let (same, leaf, inner) = (root.clone(), root.child().child(), log.clone());
        let _kept = root.on_cancel(move || {
            assert!(leaf.is_cancelled());
            same.cancel();
            drop(logging(&same.child(), &inner, "nested"));
        });
        root.cancel();
        assert_eq!(log.entries(), ["nested"]);
    });
}

#[test]
fn a_panicking_callback_is_reported_and_the_others_run() {
    let reported = Reported::containing("token callback");
    let (token, log) = (CancellationToken::new(), Log::default());
    let _kept = [logging(&token, &log, "older"), token.on_cancel(|| throw("token callback"))];
    token.cancel();
    assert_eq!((log.entries(), reported.so_far().len()), (vec!["older"], 1));
}

#[test]
fn a_callback_can_remove_one_that_has_not_run() {
    watchdog(|| {
        let (token, log) = (CancellationToken::new(), Log::default());
        let older = logging(&token, &log, "older");
        let _newer = token.on_cancel(move || drop(older));
        token.cancel();
        assert!(log.entries().is_empty());
    });
}

#[test]
fn two_running_callbacks_can_remove_each_other() {
    watchdog(|| {
        let tokens = [CancellationToken::new(), CancellationToken::new()];
        let callbacks = Arc::new([const { Mutex::new(None) }; 2]);
        let (both_running, (removed, removals)) = (Arc::new(Barrier::new(2)), mpsc::channel());
        for (own, token) in tokens.iter().enumerate() {
            let (all, both_running, removed) =
                (callbacks.clone(), both_running.clone(), removed.clone());
            *callbacks[own].lock().unwrap() = Some(token.on_cancel(move || {
                both_running.wait();
                drop(all[1 - own].lock().unwrap().take().unwrap());
                removed.send(()).unwrap();
            }));
        }
        thread::scope(|s| tokens.iter().for_each(|token| _ = s.spawn(|| token.cancel())));
        assert_eq!(removals.try_iter().count(), 2);
    });
}

#[test]
fn cancelled_waits_for_the_token() {
    everywhere(|_| async {
        let token = CancellationToken::new();
        let mut fired = token.child().cancelled();
        assert_eq!((&mut fired).now_or_never(), None);
        thread::spawn(move || token.cancel());
        fired.await;
    });
}

#[test]
fn long_chains_of_tokens_fire_and_drop_on_a_small_stack() {
    small_stack(|| {
        let chain = |root| (0..scaled(100_000)).fold(root, |t: CancellationToken, _| t.child());
        drop(chain(CancellationToken::new()));

        let root = CancellationToken::new();
        let leaf = chain(root.clone());
        root.cancel();
        assert!(leaf.is_cancelled());
    });
}

#[test]
fn a_long_chain_of_callbacks_fires_on_a_small_stack() {
    small_stack(|| {
        let tokens: Vec<_> = (0..scaled(100_000)).map(|_| CancellationToken::new()).collect();
        let link = |pair: &[CancellationToken]| {
            let next = pair[1].clone();
            pair[0].on_cancel(move || next.cancel())
        };
        let _links: Vec<_> = tokens.windows(2).map(link).collect();
        tokens[0].cancel();
        assert!(tokens.last().unwrap().is_cancelled());
    });
}

#[test]
fn the_last_of_many_children_is_still_cancelled() {
    let parent = CancellationToken::new();
    let mut children = Vec::from_iter((0..scaled(5000)).map(|_| parent.child()));
    children.truncate(1);
    parent.cancel();
    assert!(children[0].is_cancelled());
}

#[test]
fn a_middle_token_that_is_kept_still_fires_a_child_that_has_had_children() {
    let root = CancellationToken::new();
    let middle = root.child();
    let last = middle.child();
    let newest = last.child();
    middle.cancel();
    assert_eq!([root, last, newest].map(|token| token.is_cancelled()), [false, true, true]);
}

#[test]
fn a_token_that_has_a_child_as_its_grandparent_fires_is_not_cut_off() {
    watchdog(|| {
        let root = CancellationToken::new();
        // These keep the canceller busy between the root and the dropped parent.
        let _others = Vec::from_iter((0..scaled(100_000)).map(|_| root.child()));
        let token = root.child().child();
        let child = thread::scope(|threads| {
            threads.spawn(|| root.cancel());
            while !root.is_cancelled() {
                hint::spin_loop();
            }
            token.child()
        });
        assert!(token.is_cancelled() && child.is_cancelled());
    });
}
