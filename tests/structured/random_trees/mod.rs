//! Random trees of combinators, with random panics, cancellations and drops.
//!
//! `COTASK_SEEDS=5000..9000` runs other seeds. A seed fixes the tree, and in the last test the
//! order of its steps too.

mod ledger;
mod run;
mod tree;

use std::env;
use std::ops::Range;
use std::sync::{Arc, mpsc};

use cotask::{CpuThreadPool, ExecutorRef, ManualExecutor, Task};
use cotask_task::__internal::inject_yields;

use crate::kit::{OnFailure, Setting, seconds};
use crate::support::{Reported, scaled, watchdog};
use ledger::{Ledger, Place};
use tree::Tree;

pub fn seeds() -> Range<u64> {
    let Ok(range) = env::var("COTASK_SEEDS") else { return 0..scaled(1000) as u64 };
    let (start, end) = range.split_once("..").expect("COTASK_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Has `run` run each tree to its end, with two executors for it to hop to.
fn check_trees(name: &str, run: impl Fn(u64, Builder<'_>) + Clone + Send + 'static) {
    for seed in seeds() {
        let (name, run) = (format!("{name} tree {seed}:"), run.clone());
        let tree = Arc::new(Tree::Catch(Tree::random(seed)));
        let shown = format!("{name} {tree:?}");
        let _note = OnFailure(|| eprintln!("failed on {shown}"));
        watchdog(move || {
            let (reported, (auditor, accounts)) = (Reported::containing(&name), mpsc::channel());
            run(
                seed,
                Box::new(|pools| run::start(&tree, Place::root(Ledger::new(name, pools, auditor)))),
            );
            // They come when the last frame and value have been dropped, so a leak is a hang.
            accounts.recv().unwrap().audit(&reported);
        });
    }
}

type Builder<'a> = Box<dyn FnOnce([ExecutorRef; 2]) -> Task<run::Output> + 'a>;

fn check_trees_on_threads(setting: Setting) {
    let pools = Arc::new([CpuThreadPool::new(2), CpuThreadPool::new(1)]);
    check_trees(&format!("{setting:?}"), move |_, build| {
        drop(setting.run(&pools[0], build(pools.each_ref().map(CpuThreadPool::executor))));
    });
}

#[test]
fn random_trees_keep_their_promises_under_blocking_wait() {
    check_trees_on_threads(Setting::BlockingWait);
}

#[test]
fn random_trees_keep_their_promises_on_a_pool() {
    check_trees_on_threads(Setting::Pool);
}

#[test]
fn random_trees_keep_their_promises_with_no_executor() {
    check_trees_on_threads(Setting::NoExecutor);
}

#[test]
fn random_trees_keep_their_promises_in_a_seeded_order() {
    check_trees("Seeded", |seed, build| {
        inject_yields(seed.is_multiple_of(2).then_some(seed));
        let executor = ManualExecutor::seeded(seed);
        drop(executor.block_on(build([executor.executor(), executor.executor()])));
        executor.advance(seconds(1));
    });
}
