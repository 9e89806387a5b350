//! Loom, with limits that suit tasks.

use std::cell::Cell;
use std::sync::Once;

use crate::failure::set_failure_hook;

const PREEMPTIONS: usize = 2;
const BRANCHES: usize = 20_000;
const STACK: usize = 2 << 20;

// Not loom's: all the threads of a model run on the one real thread that called `model`.
std::thread_local! {
    static FIRST_FAILURE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `body` once for each way in which its threads can interleave. It exists only under
/// `--cfg cotask_loom`.
///
/// This is [`loom::model()`] with four changes:
///
/// - it explores up to two preemptions, unless `LOOM_MAX_PREEMPTIONS` gives another bound;
/// - a run may take at least 20,000 steps, where loom allows 1,000;
/// - `body` has a stack of 2 MiB, where loom gives 32 KiB;
/// - a panic that nobody receives fails the model. To see those, the first call sets the
///   [failure hook](set_failure_hook).
///
/// # Panics
///
/// If a run panics, deadlocks, has a data race on a loom cell, or leaks a started task.
pub fn model(body: impl Fn() + Send + Sync + 'static) {
    model_with_preemptions(PREEMPTIONS, body);
}

/// [`model`] with another bound, which `LOOM_MAX_PREEMPTIONS` still overrides. A pool of two
/// workers needs a bound of one to end in seconds.
pub fn model_with_preemptions(bound: usize, body: impl Fn() + Send + Sync + 'static) {
    static SET_HOOK: Once = Once::new();
    SET_HOOK.call_once(|| {
        set_failure_hook(|failure| {
            FIRST_FAILURE.set(FIRST_FAILURE.take().or_else(|| Some(failure.to_string())));
        });
    });

    let mut limits = loom::model::Builder::new();
    limits.preemption_bound.get_or_insert(bound);
    limits.max_branches = limits.max_branches.max(BRANCHES);
    FIRST_FAILURE.set(None);
    limits.check(move || {
        // A run's other threads can outlast its body, so each run is judged as the next begins.
        raise_failure();
        stacker::grow(STACK, &body);
    });
    raise_failure();
}

fn raise_failure() {
    if let Some(failure) = FIRST_FAILURE.take() {
        panic!("{failure}");
    }
}
