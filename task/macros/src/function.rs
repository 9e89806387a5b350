//! Turns an `async fn` into a function that returns a task.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    AttrStyle, Attribute, Error, Expr, Result, ReturnType, Signature, Stmt, TraitItemFn, Type,
    Visibility, parse_quote, parse_quote_spanned,
};

use crate::attributes::may_be_macro;
use crate::options::Options;
use crate::syntax::{generated_at, ungrouped};
use crate::{arguments, awaits, outlives, receiver, thread_safety};

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let options = Options::parse(options)?;
    let mut function: Function = syn::parse2(item)?;
    if function.has_other_macros() && !options.deferred {
        // They expect an `async fn`, and may move its awaits, so they go first.
        function.item.attrs.push(options.defer());
    } else {
        function.return_task(&options)?;
        function.item.attrs.insert(0, allow_lints_that_spare_async_fn());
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
        let awaits_stay_put = !self.has_other_macros();
        let TraitItemFn { sig: signature, default: body, .. } = &mut self.item;
        let span = generated_at(signature.ident.span());
        let library = options.library(span);

        signature.asyncness = None;
        let (lifetime, arguments) = receiver::spelled_out(signature, |signature| {
            thread_safety::bound_parameters(signature);
            let lifetime = outlives::bound_arguments(signature, options.scoped);
            (lifetime, body.as_ref().map(|body| arguments::capture(signature, body)))
        });
        let (task, lifetime) = match lifetime {
            Some(lifetime) => (quote_spanned!(span=> #library::ScopedTask), quote!(#lifetime,)),
            None => (quote_spanned!(span=> #library::Task), quote!()),
        };
        let output = output_of(signature)?;
        signature.output = parse_quote_spanned!(span=> -> #task<#lifetime #output>);

        if let Some(body) = body {
            if awaits_stay_put {
                awaits::mark_direct(body, options);
            }
            // Inside the user's braces, so that they are never linted as needless.
            let import = parse_quote_spanned!(span=> use #library::__private::AnyOperand as _;);
            body.stmts.insert(0, import);
            let output = declare_output(output, span);
            // `async_backtrace` names a task after the function that this block sits in.
            let future = quote_spanned!(span=> async move { #output #arguments #body });
            let call = quote_spanned!(span=> #task::new(#future));
            body.stmts = vec![Stmt::Expr(Expr::Verbatim(call), None)];
        }
        Ok(())
    }
}

fn allow_lints_that_spare_async_fn() -> Attribute {
    parse_quote! {
        #[allow(clippy::async_yields_async, clippy::double_must_use, clippy::should_implement_trait)]
    }
}

fn output_of(signature: &Signature) -> Result<Type> {
    let ReturnType::Type(_, mut output) = signature.output.clone() else {
        return Ok(parse_quote!(()));
    };
    if let Type::Never(never) = ungrouped(&mut output) {
        let message = "a task cannot return `!` on stable Rust; use `std::convert::Infallible`";
        return Err(Error::new(never.span(), message));
    }
    Ok(*output)
}

/// An async block has no place for a return type and takes it from its first `return`. This one is
/// never reached, and lets the body's own `?` and `return` convert and coerce as in a function.
fn declare_output(mut output: Type, span: Span) -> TokenStream {
    struct InferImplTraits;

    impl VisitMut for InferImplTraits {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = parse_quote!(_),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    InferImplTraits.visit_type_mut(&mut output);
    quote_spanned! {span=>
        if let ::core::option::Option::Some(output) = ::core::option::Option::None::<#output> {
            return output;
        }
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
