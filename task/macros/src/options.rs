//! What stands between the parentheses of `#[task(..)]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::Parser;
use syn::{Attribute, Ident, Path, Result, parse_quote};

#[derive(Default)]
pub(crate) struct Options {
    /// Any argument may borrow, whether or not its type shows it.
    pub(crate) scoped: bool,
    /// The attribute has already let the function's other attributes go first.
    pub(crate) deferred: bool,
    /// The crate that exported the attribute.
    exporter: &'static str,
    library: Option<Path>,
}

impl Options {
    pub(crate) fn parse(exporter: &'static str, tokens: TokenStream) -> Result<Self> {
        let mut options = Self { exporter, ..Self::default() };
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
        let name = Ident::new(self.exporter, span);
        quote_spanned!(span=> ::#name)
    }
}
