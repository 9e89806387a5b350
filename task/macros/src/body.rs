//! Wraps the body of the function in the future that its task runs.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Stmt, Type, parse_quote};

use crate::task_type::TaskType;

/// Makes `body` return a `task` that captures the `arguments` and then does what `body` did.
pub(crate) fn wrap(body: &mut Block, task: &TaskType, arguments: &TokenStream) {
    let TaskType { library, name, span, .. } = task;
    let output = without_impl_traits(task.output.clone());
    let never = quote_spanned! {*span=>
        let ::core::option::Option::Some(output) = ::core::option::Option::None::<#output>
    };
    // An async block takes its return type from its first `return`. That one is never reached, and
    // lets the body's own `?` and `return` convert and coerce as in a function. The second keeps
    // lints from taking the body for the value of a block, or its end for unreachable.
    let block = quote_spanned! {*span=>
        async move {
            if #never { return output; }
            #arguments
            return if #never { output } else #body;
        }
    };
    // `async_backtrace` names a task after the function that the block sits in.
    let call = quote_spanned!(*span=> return #library::task_block!(#name, #block););
    body.stmts = vec![Stmt::Expr(Expr::Verbatim(call), None)];
}

/// Leaves each `impl Trait` to inference, since an expression cannot name one.
fn without_impl_traits(mut output: Type) -> Type {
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
    output
}
