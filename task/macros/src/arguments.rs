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

fn bind(argument: &mut PatType, position: usize, passing: Passing, body: &Block) -> TokenStream {
    let cfg = argument.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let cfg: Vec<_> = cfg.cloned().collect();
    let span = generated_at(argument.pat.span());

    let Some(name) = variable(&argument.pat).cloned() else {
        // What the pattern does not bind stays behind in this variable.
        let name = format_ident!("argument{position}", span = span);
        let capture = match passing {
            Passing::AsUsed | Passing::Captured => capture_whole(&name),
            Passing::Moved => quote_spanned!(span=> let mut #name = #name;),
        };
        let parameter = parse_quote_spanned!(span=> mut #name);
        let binding = move_binding(argument, parameter, &name, &cfg);
        return quote!(#(#cfg)* #capture #binding);
    };
    match passing {
        Passing::AsUsed => TokenStream::new(),
        Passing::Captured if !looks_unused(&name, body) => {
            let capture = capture_whole(&name);
            quote!(#(#cfg)* #capture)
        }
        _ => move_binding(argument, parse_quote!(#name), &name, &cfg),
    }
}

/// Turns the argument's pattern, with its lint levels, into a `let`, and leaves `parameter` there.
fn move_binding(
    argument: &mut PatType,
    parameter: Pat,
    name: &Ident,
    cfg: &[Attribute],
) -> TokenStream {
    let pattern = mem::replace(&mut *argument.pat, parameter);
    let attributes = mem::replace(&mut argument.attrs, cfg.to_vec());
    let allow = allow_use_of(name);
    quote_spanned!(generated_at(name.span())=> #(#attributes)* #allow let #pattern = #name;)
}

/// Without this, a future would capture only the fields that it uses.
fn capture_whole(name: &Ident) -> TokenStream {
    let allow = allow_use_of(name);
    quote_spanned!(generated_at(name.span())=> #allow let _ = &#name;)
}

/// Clippy would blame the user for our use of their `_guard`.
fn allow_use_of(name: &Ident) -> Option<TokenStream> {
    is_meant_to_be_unused(name).then(|| quote!(#[allow(clippy::used_underscore_binding)]))
}

fn is_meant_to_be_unused(name: &Ident) -> bool {
    name.to_string().starts_with('_')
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

/// Whether the user may be due an `unused_variables` warning, which capturing in place would hide.
fn looks_unused(name: &Ident, body: &Block) -> bool {
    fn mentions(tokens: TokenStream, name: &Ident) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => ident == *name,
            TokenTree::Group(group) => mentions(group.stream(), name),
            TokenTree::Punct(_) | TokenTree::Literal(_) => false,
        })
    }
    !is_meant_to_be_unused(name) && !mentions(body.to_token_stream(), name)
}

fn may_have_destructor(ty: &mut Type) -> bool {
    match ungrouped(ty) {
        Type::Reference(_) | Type::FnPtr(_) => false,
        Type::Path(ty) if PRIMITIVES.iter().any(|name| ty.path.is_ident(name)) => false,
        ty => elements(ty, &["Option"])
            .is_none_or(|elements| elements.into_iter().any(may_have_destructor)),
    }
}
