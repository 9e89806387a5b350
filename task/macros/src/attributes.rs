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

/// Whether `attribute` could rewrite the code that it is attached to. Even `rustfmt::skip` could,
/// since a module may be named `rustfmt`.
pub(crate) fn may_be_macro(attribute: &Attribute) -> bool {
    !BUILT_IN.iter().any(|name| attribute.path().is_ident(name))
}
