//! Adds the `Send` and `Sync` bounds without which a generic task could not compile.
//!
//! A bound that is added cannot be taken back, so there is no guessing: `&Mutex<T>` and `&Tree<T>`
//! look alike but need different things, and for those the compiler tells the user what to write.
//! `Self` gets no bound, because `where Parser<'a>: Send` would stop the compiler from seeing
//! that a `Parser` of any other lifetime is `Send` too.

use syn::{Block, Generics, Signature, Type, TypeParamBound, TypeReference, parse_quote};

use crate::syntax::{CONTAINERS, elements, type_of, ungrouped};
use crate::{arguments, bounds};

/// A method with no `body` is bounded for any that an impl may give it.
pub(crate) fn bound_parameters(signature: &mut Signature, body: Option<&Block>) {
    let send = parse_quote!(::core::marker::Send);
    for argument in &mut signature.inputs {
        if body.is_none_or(|body| arguments::is_captured(argument, body))
            && let Some(ty) = type_of(argument)
        {
            require(&mut signature.generics, ty, &send);
        }
    }
}

/// Bounds the type parameters in `ty` as `ty: marker` demands.
fn require(generics: &mut Generics, ty: &mut Type, marker: &TypeParamBound) {
    let ty = ungrouped(ty);
    match ty {
        Type::ImplTrait(ty) => bounds::add(&mut ty.bounds, marker),
        Type::Reference(TypeReference { mutability, elem, .. }) => {
            let sync = parse_quote!(::core::marker::Sync);
            require(generics, elem, if mutability.is_some() { marker } else { &sync });
            // `&impl A + B` does not parse.
            if let Type::ImplTrait(_) = **elem {
                *elem = parse_quote!((#elem));
            }
        }
        Type::Path(name)
            if generics.type_params().any(|param| name.path.is_ident(&param.ident)) =>
        {
            bounds::require(generics, ty, marker);
        }
        _ => {
            for element in elements(ty, CONTAINERS).unwrap_or_default() {
                require(generics, element, marker);
            }
        }
    }
}
