//! The documented differences from folly and Kotlin each name a test.

use std::fs;
use std::path::Path;

#[test]
#[cfg_attr(miri, ignore = "it reads files")]
fn each_documented_difference_names_a_test_that_exists() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/structured");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let sources: String = files.filter_map(|path| fs::read_to_string(path).ok()).collect();

    let (_, table) = include_str!("../../docs/folly-and-kotlin.md").rsplit_once("---|").unwrap();
    let names = Vec::from_iter(table.trim().lines().map(|row| row.rsplit('`').nth(1).unwrap()));
    assert!(!names.is_empty());
    for name in names {
        assert!(sources.contains(&format!("#[test]\nfn {name}()")), "no test is named {name}");
    }
}
