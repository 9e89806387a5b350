//! Turns an `async fn` into a function that returns a task.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{AttrStyle, Attribute, Error, Result, Signature, TraitItemFn, Visibility, parse_quote};

use crate::attributes::may_be_macro;
use crate::options::Options;
use crate::task_type::TaskType;
use crate::{arguments, body, fragments, outlives, receiver, thread_safety};

pub(crate) fn expand(
    library: &'static str,
    options: TokenStream,
    item: TokenStream,
) -> Result<TokenStream> {
    let options = Options::parse(library, options)?;
    let mut function: Function = syn::parse2(item)?;
    fragments::keep_precedence_in_function(&mut function.item);
    if function.has_other_macros() && !options.deferred {
        // They expect an `async fn`, so they go first.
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
            if let Some(body) = &self.item.default {
                arguments = arguments::capture(signature, body);
            }
            thread_safety::bound_parameters(signature);
            outlives::bound_arguments(signature, options.scoped)
        });
        let task = TaskType::new(signature, lifetime, options)?;
        signature.asyncness = None;
        signature.output = task.as_return_type();

        if let Some(body) = &mut self.item.default {
            body::wrap(body, &task, &arguments);
        }
        // Clippy spares an `async fn` these, and would not spare what it has become.
        let allow: Vec<Attribute> = parse_quote! {
            #[allow(clippy::async_yields_async, clippy::double_must_use)]
            #[allow(clippy::should_implement_trait)]
        };
        self.item.attrs.splice(..0, allow);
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
            return Err(Error::new(item.sig.fn_token.span, "`#[task]` needs `async` before `fn`"));
        }
        attributes.append(&mut item.attrs);
        item.attrs = attributes;
        Ok(Self { visibility, item })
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
