//! Adds a bound to a signature, unless the user has written it.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{GenericParam, Generics, Token, Type, TypeParamBound, WherePredicate, parse_quote};

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// Requires `ty: bound`, beside the bounds that `ty` has: Clippy objects to their being split.
pub(crate) fn require(generics: &mut Generics, ty: &Type, bound: &TypeParamBound) {
    let name = ty.to_token_stream().to_string();
    let inline = generics.params.iter_mut().filter_map(|param| match param {
        GenericParam::Type(param) if param.ident == name => Some(&mut param.bounds),
        _ => None,
    });
    let predicates = generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates);
    let in_clause = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(predicate) if predicate.bounded_ty == *ty => {
            Some(&mut predicate.bounds)
        }
        _ => None,
    });
    match in_clause.chain(inline).next() {
        Some(bounds) => add(bounds, bound),
        None => generics.make_where_clause().predicates.push(parse_quote!(#ty: #bound)),
    }
}

pub(crate) fn add(bounds: &mut Bounds, bound: &TypeParamBound) {
    if !includes(bounds, bound) {
        bounds.push(bound.clone());
    }
}

/// Compares traits by their last name, so that `Send` is `::core::marker::Send`.
fn includes(bounds: &Bounds, wanted: &TypeParamBound) -> bool {
    bounds.iter().any(|bound| match (bound, wanted) {
        (TypeParamBound::Trait(a), TypeParamBound::Trait(b)) => {
            a.path.segments.last() == b.path.segments.last()
        }
        _ => bound == wanted,
    })
}
