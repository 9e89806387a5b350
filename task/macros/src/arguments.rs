//! Moves the arguments into the future, to be dropped as those of an `async fn` are.
//!
//! An `async fn` captures each argument and then moves it to a local, so its future has room for
//! it twice. The move matters only for the order of drops: locals go last to first, and captures go
//! after them. So it is left out for the arguments that have no destructor, and for the first one
//! that may have. The captures are first mentioned in order, which is how an unstarted future
//! drops them.

use std::mem;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, FnArg, Ident, Pat, PatIdent, PatType, Signature, Type, parse_quote,
    parse_quote_spanned,
};

use crate::syntax::{elements, generated_at, type_of, ungrouped};

const PRIMITIVES: &[&str] = &[
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32",
    "u64", "u128", "usize",
];

/// How an argument gets into the future.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    /// It has no destructor, so the body captures as much of it as it uses.
    AsUsed,
    /// It is captured whole and used in place.
    Captured,
    /// It is captured whole and moved to a local.
    Moved,
}

/// Reduces each argument's pattern to a name, and returns the statements that open the future.
pub(crate) fn capture(signature: &mut Signature, body: &Block) -> TokenStream {
    let mut statements = TokenStream::new();
    let mut next_with_destructor = Passing::Captured;
    for (position, argument) in signature.inputs.iter_mut().enumerate() {
        let passing = if type_of(argument).is_none_or(may_have_destructor) {
            mem::replace(&mut next_with_destructor, Passing::Moved)
        } else {
            Passing::AsUsed
        };
        statements.extend(match argument {
            FnArg::Receiver(_) if passing == Passing::AsUsed => continue,
            FnArg::Receiver(receiver) => capture_whole(&receiver.self_token.into()),
            FnArg::Typed(argument) => bind(argument, position, passing, body),
        });
    }
    statements
}

/// Whether the future will hold `argument`.
pub(crate) fn is_captured(argument: &mut FnArg, body: &Block) -> bool {
    let FnArg::Typed(PatType { pat, ty, .. }) = argument else { return true };
    may_have_destructor(ty)
        || variable(pat).map_or(!matches!(**pat, Pat::Wild(_)), |name| mentions(body, name))
}

fn bind(argument: &mut PatType, position: usize, passing: Passing, body: &Block) -> TokenStream {
    let cfg = argument.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let cfg: Vec<_> = cfg.cloned().collect();
    let span = generated_at(argument.pat.span());

    match (variable(&argument.pat).cloned(), passing) {
        (Some(_), Passing::AsUsed) => TokenStream::new(),
        (None, Passing::AsUsed) if matches!(*argument.pat, Pat::Wild(_)) => TokenStream::new(),
        // Capturing an unused variable in place would count as a use, which lints would notice.
        (Some(name), Passing::Captured)
            if mentions(body, &name) && !name.to_string().starts_with('_') =>
        {
            let capture = capture_whole(&name);
            quote!(#(#cfg)* #capture)
        }
        (Some(mut name), _) => {
            // The generated span keeps the name in the docs, and tells lints that the macro wrote it.
            name.set_span(span);
            let (attributes, pattern) = replace_pattern(argument, parse_quote!(#name), &cfg);
            // Without the tuples, Clippy would say that `let _guard = _guard` has no effect.
            quote_spanned!(span=> #(#attributes)* let (#pattern,) = (#name,);)
        }
        (None, _) => {
            // What the pattern does not bind stays behind in this variable.
            let name = format_ident!("argument{position}", span = span);
            let capture = match passing {
                Passing::AsUsed | Passing::Captured => capture_whole(&name),
                Passing::Moved => quote_spanned!(span=> let mut #name = #name;),
            };
            let parameter = parse_quote_spanned!(span=> mut #name);
            let (attributes, pattern) = replace_pattern(argument, parameter, &cfg);
            quote_spanned!(span=> #(#cfg)* #capture #(#attributes)* let #pattern = #name;)
        }
    }
}

/// Leaves `parameter` in the signature, and returns the attributes and the pattern for a `let`.
fn replace_pattern(
    argument: &mut PatType,
    parameter: Pat,
    cfg: &[Attribute],
) -> (Vec<Attribute>, Pat) {
    (mem::replace(&mut argument.attrs, cfg.to_vec()), mem::replace(&mut *argument.pat, parameter))
}

/// Without this, a future would capture only the fields that it uses.
fn capture_whole(name: &Ident) -> TokenStream {
    quote_spanned!(generated_at(name.span())=> let _ = &#name;)
}

/// The name, if the pattern is `name` or `mut name`. A capital marks a unit struct.
fn variable(pattern: &Pat) -> Option<&Ident> {
    match pattern {
        Pat::Ident(PatIdent { ident, by_ref: None, subpat: None, .. })
            if !ident.to_string().starts_with(char::is_uppercase) =>
        {
            Some(ident)
        }
        _ => None,
    }
}

/// Whether `body` may use the variable `name`, if only in a format string.
fn mentions(body: &Block, name: &Ident) -> bool {
    fn among(tokens: TokenStream, name: &str) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => ident.unraw() == name,
            TokenTree::Group(group) => among(group.stream(), name),
            TokenTree::Literal(text) => text.to_string().split('{').skip(1).any(|placeholder| {
                placeholder.split(['}', ':']).next().is_some_and(|inside| inside.trim() == name)
            }),
            TokenTree::Punct(_) => false,
        })
    }
    among(body.to_token_stream(), &name.unraw().to_string())
}

fn may_have_destructor(ty: &mut Type) -> bool {
    match ungrouped(ty) {
        Type::Reference(_) | Type::Ptr(_) | Type::FnPtr(_) => false,
        Type::Path(ty) if ty.path.segments.last().is_some_and(|it| it.ident == "PhantomData") => {
            false
        }
        Type::Path(ty) if PRIMITIVES.iter().any(|name| ty.path.is_ident(name)) => false,
        ty => elements(ty, &["Option"])
            .is_none_or(|elements| elements.into_iter().any(may_have_destructor)),
    }
}
