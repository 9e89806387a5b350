//! Turns an `async fn` into a function that returns a task.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{AttrStyle, Attribute, Error, Result, Signature, TraitItemFn, Visibility};

use crate::attributes::may_be_macro;
use crate::options::Options;
use crate::task_type::TaskType;
use crate::{arguments, body, fragments, instrument, lints, outlives, receiver, thread_safety};

pub(crate) fn expand(
    library: &'static str,
    options: TokenStream,
    item: TokenStream,
) -> Result<TokenStream> {
    let options = Options::parse(library, options)?;
    let mut function: Function = syn::parse2(item)?;
    fragments::keep_precedence_in_function(&mut function.item);
    if function.has_other_macros() && !options.deferred {
        // Other attribute macros expect an `async fn`, so they must expand before this one.
        function.item.attrs.push(options.defer());
    } else {
        function.return_task(&options)?;
    }
    Ok(function.into_token_stream())
}

/// A free function or a method, with or without a body.
struct Function {
    visibility: Visibility,
    item: TraitItemFn,
}

impl Function {
    fn has_other_macros(&self) -> bool {
        self.item.attrs.iter().any(may_be_macro)
    }

    fn return_task(&mut self, options: &Options) -> Result<()> {
        let signature = &mut self.item.sig;
        let mut arguments = TokenStream::new();
        let lifetime = receiver::spelled_out(signature, |signature| {
            let body = self.item.default.as_ref();
            if !options.local {
                thread_safety::bound_parameters(signature, body);
            }
            if let Some(body) = body {
                arguments = arguments::capture(signature, body);
            }
            outlives::bound_arguments(signature, options)
        });
        let task = TaskType::new(signature, lifetime, options)?;
        signature.asyncness = None;
        signature.output = task.as_return_type();

        if let Some(body) = &mut self.item.default {
            if cfg!(feature = "tracing") {
                instrument::keep_awaits_direct(body, &task);
            }
            body::wrap(body, &task, &arguments);
        }
        lints::excuse(&mut self.item);
        Ok(())
    }
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        if input.fork().parse::<Signature>().is_err() {
            return Err(input.error(
                "`#[task]` goes on an `async fn`; in a trait or an impl, put it on each method",
            ));
        }
        let mut item: TraitItemFn = input.parse()?;
        if item.sig.asyncness.is_none() {
            return Err(Error::new(item.sig.fn_token.span, why_not_async(&item.sig)));
        }
        attributes.append(&mut item.attrs);
        item.attrs = attributes;
        Ok(Self { visibility, item })
    }
}

fn why_not_async(signature: &Signature) -> &'static str {
    if signature.generics.lifetimes().any(|param| param.lifetime.ident == "async_trait") {
        "`#[async_trait]` has boxed this method already; remove it from the trait and its impls \
         and put `#[task]` on each method, or move the body to a `#[task]` function"
    } else {
        "`#[task]` needs `async` before `fn`"
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        // A trait's method has no visibility, so it has to be slipped in after the attributes.
        let mut item = self.item.clone();
        let outer = item.attrs.extract_if(.., |attribute| attribute.style == AttrStyle::Outer);
        let visibility = &self.visibility;
        tokens.extend(quote!(#(#outer)* #visibility));
        item.to_tokens(tokens);
    }
}
