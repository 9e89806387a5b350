//! Small questions about syntax that several passes ask.

use proc_macro2::{Span, TokenStream};
use syn::{
    FnArg, GenericArgument, PatType, PathArguments, Receiver, ReceiverKind, Signature, Type,
    TypePath,
};

/// A span for generated code: errors point at `user_code`, yet lints know that the user did not
/// write it, and its variables cannot clash with theirs.
pub(crate) fn generated_at(user_code: Span) -> Span {
    Span::mixed_site().located_at(user_code)
}

/// Has errors about `path` point at `place`, and leaves what it refers to as it is.
pub(crate) fn located_at(path: TokenStream, place: Span) -> TokenStream {
    path.into_iter()
        .map(|mut token| {
            token.set_span(token.span().located_at(place));
            token
        })
        .collect()
}

/// The type of each argument, `self` included.
pub(crate) fn argument_types(signature: &mut Signature) -> impl Iterator<Item = &mut Type> {
    signature.inputs.iter_mut().filter_map(type_of)
}

/// Whether the function takes `&self` or `&mut self`.
pub(crate) fn borrows_self(signature: &mut Signature) -> bool {
    signature.receiver().is_some()
        && matches!(argument_types(signature).next(), Some(Type::Reference(_)))
}

/// The type of an argument. `self` has one while it is [spelled out](crate::receiver::spelled_out).
pub(crate) fn type_of(argument: &mut FnArg) -> Option<&mut Type> {
    match argument {
        FnArg::Typed(PatType { ty, .. })
        | FnArg::Receiver(Receiver { kind: ReceiverKind::Typed(_, ty), .. }) => Some(ungrouped(ty)),
        FnArg::Receiver(_) => None,
    }
}

/// Standard types that own their contents and nothing else: they are `Send`, `Sync` or covariant
/// exactly when the contents are.
pub(crate) const CONTAINERS: &[&str] = &["Box", "Option", "Result", "Vec"];

/// Looks through parentheses, and the invisible ones around a `$ty` of `macro_rules!`.
pub(crate) fn ungrouped(ty: &mut Type) -> &mut Type {
    match ty {
        Type::Group(group) => ungrouped(&mut group.elem),
        Type::Paren(paren) => ungrouped(&mut paren.elem),
        ty => ty,
    }
}

/// The types that a value of `ty` is made of, if it is a tuple, array or slice, or one of the
/// generic `containers`.
pub(crate) fn elements<'a>(ty: &'a mut Type, containers: &[&str]) -> Option<Vec<&'a mut Type>> {
    match ungrouped(ty) {
        Type::Array(array) => Some(vec![&mut array.elem]),
        Type::Slice(slice) => Some(vec![&mut slice.elem]),
        Type::Tuple(tuple) => Some(tuple.elems.iter_mut().collect()),
        Type::Path(TypePath { qself: None, path, .. }) => {
            let last = path.segments.last_mut()?;
            let PathArguments::AngleBracketed(generics) = &mut last.arguments else {
                return None;
            };
            let types = generics.args.iter_mut().filter_map(|generic| match generic {
                GenericArgument::Type(ty) => Some(ty),
                _ => None,
            });
            let is_container = containers.iter().any(|name| last.ident == name);
            is_container.then(|| types.collect())
        }
        _ => None,
    }
}
