//! Wraps the body of the function in the future that its task runs.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Stmt, Type, parse_quote, parse_quote_spanned};

use crate::task_type::TaskType;

/// Makes `body` return a `task` that captures the `arguments` and then does what `body` did.
pub(crate) fn wrap(body: &mut Block, task: &TaskType, arguments: &TokenStream) {
    let TaskType { library, name, span, .. } = task;
    let output = declare_output(task.output.clone(), *span);
    // An item inside the user's braces keeps them from being linted as needless.
    body.stmts.insert(0, parse_quote_spanned!(*span=> const _: () = ();));
    // `async_backtrace` names a task after the function that this async block sits in.
    let call = quote_spanned! {*span=>
        #library::task_block!(#name, async move { #output #arguments #body })
    };
    body.stmts = vec![Stmt::Expr(Expr::Verbatim(call), None)];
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
