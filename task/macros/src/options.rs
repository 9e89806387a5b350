//! What stands between the parentheses of `#[task(..)]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Ident, Path, Result, Token, parse_quote};

#[derive(Default)]
pub(crate) struct Options {
    /// The task need not be `Send`.
    pub(crate) local: bool,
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
        let parser = |input: ParseStream<'_>| {
            while !input.is_empty() {
                options.parse_one(input)?;
                if !input.is_empty() {
                    input.parse::<Token![,]>()?;
                }
            }
            Ok(())
        };
        parser.parse2(tokens)?;
        Ok(options)
    }

    fn parse_one(&mut self, input: ParseStream<'_>) -> Result<()> {
        let unknown = input.error("`#[task]` takes only `?Send`, `scoped` and `crate = path`");
        let is_relaxed = input.parse::<Option<Token![?]>>()?.is_some();
        let Ok(name) = input.call(Ident::parse_any) else { return Err(unknown) };
        match (is_relaxed, name.to_string().as_str()) {
            (true, "Send") => self.local = true,
            // An option of `async-recursion`. Tasks are `Sync` without it.
            (false, "Sync") => {}
            (false, "scoped") => self.scoped = true,
            (false, "crate") => {
                input.parse::<Token![=]>()?;
                self.library = Some(input.call(Path::parse_mod_style)?);
            }
            (false, "__deferred") => self.deferred = true,
            _ => return Err(unknown),
        }
        Ok(())
    }

    /// The same attribute again, to be expanded after the others.
    pub(crate) fn defer(&self) -> Attribute {
        let library = self.library(Span::call_site());
        let local = self.local.then(|| quote!(?Send,));
        let scoped = self.scoped.then(|| quote!(scoped,));
        parse_quote!(#[#library::task(#local #scoped crate = #library, __deferred)])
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
