//! Keeps Clippy from objecting to a function, once it is no longer `async`, for what it would let
//! an `async fn` do.
//!
//! An `#[allow]` is the last resort, for it is an error under a `#![forbid]` of the same lint.

use syn::{Meta, TraitItemFn, parse_quote};

/// The names that `clippy::should_implement_trait` knows.
const STANDARD_METHODS: &str = "add as_mut as_ref bitand bitor bitxor borrow borrow_mut clone cmp \
    default deref deref_mut div drop eq extend from_iter from_str hash index index_mut into_iter \
    mul neg next not rem shl shr sub";

pub(crate) fn excuse(function: &mut TraitItemFn) {
    // Tasks are `must_use` already.
    function.attrs.retain(|it| !matches!(&it.meta, Meta::Path(path) if path.is_ident("must_use")));
    if STANDARD_METHODS.split(' ').any(|name| function.sig.ident == name) {
        function.attrs.insert(0, parse_quote!(#[allow(clippy::should_implement_trait)]));
    }
}
