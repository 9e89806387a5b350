//! Tells the attributes that leave code alone from those that may be macros.

use syn::Attribute;

/// Built-in attributes of functions, statements and expressions. No macro can shadow one.
const BUILT_IN: &[&str] = &[
    "allow",
    "cfg",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "inline",
    "must_use",
    "target_feature",
    "track_caller",
    "warn",
];

/// A module could shadow one of these. The trampoline checks for itself that a handle lies in the
/// frame that it is polling, so an await that was moved to the heap is still not linked.
const TOOLS: &[&str] = &["clippy", "diagnostic", "rust_analyzer", "rustfmt"];

/// Whether `attribute` could rewrite the code that it is attached to.
pub(crate) fn may_be_macro(attribute: &Attribute) -> bool {
    let segments = &attribute.path().segments;
    let inert = if segments.len() == 1 { BUILT_IN } else { TOOLS };
    !inert.iter().any(|name| segments[0].ident == name)
}
