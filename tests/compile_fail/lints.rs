//! The attribute draws no lint that the plain `async fn` does not, under any policy.

use std::collections::BTreeSet;

use crate::scratch::{CHECKOUT, ScratchCrate};

const LINTS: &str = "clippy::all clippy::pedantic clippy::nursery clippy::restriction \
    clippy::async_yields_async clippy::double_must_use clippy::used_underscore_binding \
    unused let_underscore rust_2018_idioms unsafe_code single_use_lifetimes unused_lifetimes \
    redundant_lifetimes unused_qualifications unused_results trivial_bounds";

/// The line and the message of each complaint about `source`, with every lint at `level`.
fn complaints(name: &str, level: &str, source: &str) -> BTreeSet<(String, String)> {
    let manifest = format!("edition = '2024'\n[dependencies]\ncotask.path = '{CHECKOUT}'");
    let scratch = ScratchCrate::new(name, &manifest);
    scratch.write("src/lib.rs", source);
    let mut arguments = vec!["--no-deps", "--"];
    arguments.extend(LINTS.split(' ').flat_map(|lint| [level, lint]));
    let report = String::from_utf8(scratch.cargo("clippy", &arguments).stderr).unwrap();
    let complaints: BTreeSet<_> = (report.lines())
        .filter_map(|line| {
            let mut fields = line.strip_prefix("src/lib.rs:")?.splitn(3, ':');
            Some((fields.next()?.to_owned(), fields.nth(1)?.to_owned()))
        })
        .collect();
    assert!(!complaints.is_empty(), "Clippy did not run: {report}");
    complaints
}

fn assert_no_new_complaint(name: &str, level: &str, source: &str) {
    let plain = complaints(name, level, &source.replace("#[cotask::task", "// "));
    let with_attribute = complaints(name, level, source);
    let new: Vec<_> = with_attribute.difference(&plain).collect();
    assert!(new.is_empty(), "{new:#?}");
}

#[test]
fn with_every_lint_forbidden() {
    assert_no_new_complaint("forbidding", "--forbid", include_str!("linted_dependent.rs"));
}

#[test]
fn on_a_method_that_has_the_name_of_a_standard_one() {
    let source = "
        pub struct Counter(u8);
        impl Counter {
            #[cotask::task]
            pub async fn add(self, other: Self) -> Self { Self(self.0.max(other.0)) }
        }";
    assert_no_new_complaint("denying", "--deny", source);
}
