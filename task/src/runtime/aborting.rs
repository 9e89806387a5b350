//! For tests of the guards that end the process.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{env, thread};

const IS_CHILD: &str = "COTASK_TEST_IS_CHILD";
const SIGABRT: i32 = 6;

/// Runs the calling test again in a process of its own, where `work` must abort.
pub(super) fn assert_aborts(work: impl FnOnce()) {
    if env::var_os(IS_CHILD).is_some() {
        return work();
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap()]).env(IS_CHILD, "1");
    assert_eq!(child.output().unwrap().status.signal(), Some(SIGABRT));
}
