//! The `Task<T>`, `ScopedTask<'a, T>` or `LocalTask<'a, T>` that the function comes to return.

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;
use syn::{
    Error, Ident, Lifetime, Result, ReturnType, Signature, Type, parse_quote, parse_quote_spanned,
};

use crate::options::Options;
use crate::syntax::{generated_at, ungrouped};

pub(crate) struct TaskType {
    pub(crate) library: TokenStream,
    pub(crate) name: Ident,
    pub(crate) output: Type,
    /// Errors about the whole task, such as that it is not `Send`, point at the function's
    /// name.
    pub(crate) span: Span,
    lifetime: Option<Lifetime>,
}

impl TaskType {
    pub(crate) fn new(
        signature: &Signature,
        lifetime: Option<Lifetime>,
        options: &Options,
    ) -> Result<Self> {
        let mut output = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, output) => Type::clone(output),
        };
        if let Type::Never(never) = ungrouped(&mut output) {
            let message = "a task cannot return `!` on stable Rust; use `std::convert::Infallible`";
            return Err(Error::new(never.span(), message));
        }
        let span = generated_at(signature.ident.span());
        let name = match lifetime {
            None => "Task",
            Some(_) if options.local => "LocalTask",
            Some(_) => "ScopedTask",
        };
        let name = Ident::new(name, span);
        Ok(Self { library: options.library(span), name, output, span, lifetime })
    }

    pub(crate) fn as_return_type(&self) -> ReturnType {
        let Self { library, name, output, .. } = self;
        let lifetime = self.lifetime.iter();
        parse_quote_spanned!(self.span=> -> #library::#name<#(#lifetime,)* #output>)
    }
}
