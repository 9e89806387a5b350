//! What a dependent has to compile.

use std::collections::BTreeSet;

use crate::scratch::{CHECKOUT, ScratchCrate};

/// The names of the packages that a crate builds for its one `dependency`.
fn built_for(name: &str, dependency: &str) -> BTreeSet<String> {
    let dependent =
        ScratchCrate::new(name, &format!("edition = '2024'\n[dependencies]\n{dependency}"));
    dependent.write("src/lib.rs", "");
    dependent.packages()[1..].iter().map(|line| line.split(' ').next().unwrap().into()).collect()
}

/// Those of the optional libraries that a crate builds if it asks for `features`.
fn optional_libraries(features: &[&str]) -> Vec<&'static str> {
    let dependency = format!("cotask = {{ path = '{CHECKOUT}', features = {features:?} }}");
    let packages = built_for(&format!("features-{}", features.concat()), &dependency);
    let is_built = |library: &&str| packages.iter().any(|package| package.starts_with(library));
    ["loom", "tokio", "tracing"].into_iter().filter(is_built).collect()
}

#[test]
fn a_default_build_has_no_tokio_tracing_or_loom() {
    assert_eq!(optional_libraries(&[]), [""; 0]);
}

#[test]
fn each_feature_adds_only_its_own_library() {
    for feature in ["tokio", "tracing"] {
        assert_eq!(optional_libraries(&[feature]), [feature]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_default_build_is_small_and_that_of_the_task_crate_smaller() {
    let facade = built_for("count-facade", &format!("cotask.path = '{CHECKOUT}'"));
    let task = built_for("count-task", &format!("cotask-task.path = '{CHECKOUT}/task'"));
    assert!(facade.len() <= 25 && task.len() < facade.len(), "{facade:?} {task:?}");
}
