//! What stands between the parentheses of `#[task(..)]`.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::{Attribute, Path, Result, parse_quote};

#[derive(Default)]
pub(crate) struct Options {
    /// Any argument may borrow, whether or not its type shows it.
    pub(crate) scoped: bool,
    /// The attribute has already let the function's other attributes go first.
    pub(crate) deferred: bool,
    library: Option<Path>,
}

impl Options {
    pub(crate) fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("scoped") {
                options.scoped = true;
            } else if option.path.is_ident("crate") {
                options.library = Some(option.value()?.call(Path::parse_mod_style)?);
            } else if option.path.is_ident("__deferred") {
                options.deferred = true;
            } else {
                return Err(option.error("`#[task]` takes only `scoped` and `crate = path`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }

    /// The same attribute again, to be expanded after the others.
    pub(crate) fn defer(&self) -> Attribute {
        let library = self.library(Span::call_site());
        let scoped = self.scoped.then(|| quote!(scoped,));
        parse_quote!(#[#library::task(#scoped crate = #library, __deferred)])
    }

    /// The path by which the user's crate knows the library. Errors about it point at `span`.
    pub(crate) fn library(&self, span: Span) -> TokenStream {
        if let Some(path) = &self.library {
            return path.to_token_stream();
        }
        // `cotask-task` goes first: a crate that names both may have `cotask` for its tests only.
        let name = ["cotask-task", "cotask"].into_iter().find_map(|package| {
            Some(match crate_name(package).ok()? {
                // Not `crate`, which in an example or a doctest is the example.
                FoundCrate::Itself => package.replace('-', "_"),
                FoundCrate::Name(name) => name,
            })
        });
        let name = format_ident!("{}", name.as_deref().unwrap_or("cotask"), span = span);
        quote_spanned!(span=> ::#name)
    }
}
