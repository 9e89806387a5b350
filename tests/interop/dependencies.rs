//! What a dependent has to compile.

use crate::scratch::{CHECKOUT, ScratchCrate};

/// Those of the optional libraries that a crate builds if it asks for `features`.
fn optional_libraries(features: &[&str]) -> Vec<&'static str> {
    let manifest = format!(
        "edition = '2024'
        [dependencies]
        cotask = {{ path = '{CHECKOUT}', features = {features:?} }}"
    );
    let dependent = ScratchCrate::new(&format!("features-{}", features.concat()), &manifest);
    dependent.write("src/lib.rs", "");
    let packages = dependent.packages();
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
