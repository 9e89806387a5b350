//! The other side: `#[task]` compiles, with no warning, however a crate depends on the library.

use crate::scratch::{CHECKOUT, ScratchCrate};

/// `library` is the name that the crate knows it by, and `options` go in each `#[task]`.
fn assert_compiles(name: &str, library: &str, options: &str, manifest: &str) {
    let scratch = ScratchCrate::new(name, manifest);
    let source = include_str!("strict_dependent.rs").replace("cotask::", &format!("{library}::"));
    scratch.write("src/lib.rs", &source.replace("#[task]", &format!("#[task({options})]")));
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
    assert_compiles("renamed-facade", "my_tasks", "crate = ::my_tasks", &manifest);
}

#[test]
fn with_the_task_crate_alone_and_renamed_in_an_older_edition() {
    let manifest = format!(
        "edition = '2021'
        [dependencies]
        tasks = {{ package = 'cotask-task', path = '{CHECKOUT}/task' }}"
    );
    assert_compiles("renamed-task-crate", "tasks", "crate = ::tasks", &manifest);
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
    assert_compiles("task-crate", "cotask_task", "", &manifest);
}

#[test]
fn with_the_facade_and_the_task_crate_only_for_tests() {
    let manifest = format!(
        "edition = '2024'
        [dependencies]
        cotask.path = '{CHECKOUT}'
        [dev-dependencies]
        cotask-task.path = '{CHECKOUT}/task'"
    );
    assert_compiles("facade", "cotask", "", &manifest);
}
