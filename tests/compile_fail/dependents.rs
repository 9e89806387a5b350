//! The other side: `#[task]` compiles, with no warning, however a crate depends on the library.

use crate::scratch::{CHECKOUT, ScratchCrate};

fn assert_compiles(name: &str, library: &str, manifest: &str) {
    let scratch = ScratchCrate::new(name, manifest);
    let source = include_str!("strict_dependent.rs").replace("cotask::", &format!("{library}::"));
    scratch.write("src/lib.rs", &source);
    let output = scratch.cargo("check", &[]);
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && report.is_empty(), "{report}");
}

#[test]
fn with_the_facade_renamed() {
    let manifest = format!(
        "edition = '2024'
        [dependencies]
        my-tasks = {{ package = 'cotask', path = '{CHECKOUT}' }}"
    );
    assert_compiles("renamed-facade", "my_tasks", &manifest);
}

#[test]
fn with_the_task_crate_alone_and_renamed_in_an_older_edition() {
    let manifest = format!(
        "edition = '2021'
        [dependencies]
        tasks = {{ package = 'cotask-task', path = '{CHECKOUT}/task' }}"
    );
    assert_compiles("renamed-task-crate", "tasks", &manifest);
}

#[test]
fn with_the_task_crate_and_the_facade_only_for_tests() {
    let manifest = format!(
        "edition = '2024'
        [dependencies]
        cotask-task.path = '{CHECKOUT}/task'
        [dev-dependencies]
        cotask.path = '{CHECKOUT}'"
    );
    assert_compiles("task-crate", "cotask_task", &manifest);
}
