//! Tests that need a whole process, and what they can measure there.

use std::process::{Command, Output};
use std::{env, fs, thread};

use super::{EMULATOR, watchdog};

const IS_CHILD: &str = "COTASK_TEST_IS_CHILD";

/// Runs the calling test again in a process of its own, where it runs `test` under a watchdog.
pub fn isolated(test: impl FnOnce() + Send + 'static) {
    isolated_under(&[], test);
}

/// [`isolated`], started through `launcher`. Gives the child's standard error, or `None` in the child.
pub fn isolated_under(launcher: &[&str], test: impl FnOnce() + Send + 'static) -> Option<String> {
    let output = run_again(launcher, test)?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|raw| String::from_utf8_lossy(raw));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
    Some(stderr.into_owned())
}

/// [`isolated_under`] nothing, for a `test` that must abort its process.
#[cfg(unix)]
pub fn aborts(test: impl FnOnce() + Send + 'static) -> Option<String> {
    const SIGABRT: i32 = 6;
    let output = run_again(&[], test)?;
    let signal = std::os::unix::process::ExitStatusExt::signal(&output.status);
    assert_eq!(signal, Some(SIGABRT), "{output:?}");
    Some(String::from_utf8_lossy(&output.stderr).into_owned())
}

fn run_again(launcher: &[&str], test: impl FnOnce() + Send + 'static) -> Option<Output> {
    if env::var_os(IS_CHILD).is_some() {
        watchdog(test);
        return None;
    }
    let program = env::current_exe().unwrap();
    let mut words = launcher.iter().copied().chain(EMULATOR).chain(program.to_str());
    let output = Command::new(words.next().unwrap())
        .args(words)
        .args(["--exact", "--nocapture", "--include-ignored", thread::current().name().unwrap()])
        .env(IS_CHILD, "1")
        .output();
    Some(output.unwrap())
}

/// The first number of a line of a Linux `status` file.
pub fn status_figure(status: &str, name: &str) -> usize {
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    line.split(|c: char| !c.is_ascii_digit()).find_map(|word| word.parse().ok()).unwrap()
}

/// [`status_figure`] for this process.
pub fn own_figure(name: &str) -> usize {
    status_figure(&fs::read_to_string("/proc/self/status").unwrap(), name)
}
