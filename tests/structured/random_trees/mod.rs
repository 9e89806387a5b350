//! Random trees of combinators, with random panics, cancellations and drops.
//!
//! `COTASK_SEEDS=5000..9000` runs other seeds. A seed fixes the tree but not how threads interleave.

mod ledger;
mod run;
mod tree;

use std::env;
use std::ops::Range;
use std::sync::Arc;

use cotask::{CpuThreadPool, Task};

use crate::kit::{OnFailure, Setting};
use crate::support::{Reported, scaled, watchdog};
use ledger::{Ledger, Place};
use tree::Tree;

fn seeds() -> Range<u64> {
    let Ok(range) = env::var("COTASK_SEEDS") else { return 0..scaled(1000) as u64 };
    let (start, end) = range.split_once("..").expect("COTASK_SEEDS is START..END");
    start.parse().unwrap()..end.parse().unwrap()
}

fn check_trees(setting: Setting) {
    let pools = Arc::new([CpuThreadPool::new(2), CpuThreadPool::new(1)]);
    for seed in seeds() {
        let (tree, pools) = (Tree::random(seed), pools.clone());
        let shown = tree.clone();
        let _note = OnFailure(|| eprintln!("seed {seed} failed in {setting:?}: {shown:?}"));
        watchdog(move || {
            let name = format!("{setting:?} tree {seed}:");
            let reported = Reported::containing(&name);
            let (ledger, accounts) = Ledger::open(name, pools.each_ref().map(|p| p.executor()));
            let root = Tree::Catch(tree);
            drop(setting.run(&pools[0], Task::new(run::start(&root.into(), Place::root(ledger)))));
            // They come when the last frame and value have been dropped, so a leak is a hang.
            accounts.recv().unwrap().audit(&reported);
        });
    }
}

#[test]
fn random_trees_keep_their_promises_under_blocking_wait() {
    check_trees(Setting::BlockingWait);
}

#[test]
fn random_trees_keep_their_promises_on_a_pool() {
    check_trees(Setting::Pool);
}

#[test]
fn random_trees_keep_their_promises_with_no_executor() {
    check_trees(Setting::NoExecutor);
}
