//! Marks the awaits whose operand cannot be leaked.
//!
//! The trampoline may poll a borrowing child apart from its parent only if the child's handle is
//! sure to be dropped before anything that it borrows. In general it is not, for `mem::forget` is
//! safe. But the operand of an `.await` moves into a temporary that no code can name, which is
//! dropped before the locals of the future that holds it. If that future is the task's own, the
//! trampoline knows its fate. That is the promise made by the `unsafe` block emitted here.
//!
//! So an await is marked only when it certainly belongs to the block itself: not in a
//! closure, an async block or a nested item, and not where a macro could move it into one.

use std::mem;

use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, ExprAsync, ExprAwait, Item, Path, Stmt};

use crate::attributes::may_be_macro;
use crate::syntax::{generated_at, located_at};

pub(crate) fn mark_direct(block: &mut ExprAsync, library: &Path) {
    DirectAwaits { library, under_macro: false }.visit_expr_async_mut(block);
}

/// The arguments of a macro call are mere tokens to `syn`, so the visitor never enters them.
struct DirectAwaits<'a> {
    library: &'a Path,
    /// Set from an attribute that may be a macro to the end of its statement.
    under_macro: bool,
}

impl VisitMut for DirectAwaits<'_> {
    fn visit_expr_await_mut(&mut self, expr: &mut ExprAwait) {
        visit_mut::visit_expr_await_mut(self, expr);
        if self.under_macro {
            return;
        }
        let span = generated_at(expr.await_token.span);
        let library = located_at(self.library.to_token_stream(), span);
        let operand = mem::replace(&mut *expr.base, Expr::PLACEHOLDER);
        // Not a call, as whose argument a parenthesized operand would draw a warning.
        let wrapped = quote_spanned!(span=> #library::__private::Operand { 0: #operand });
        // The await must begin with a span of the user's, or errors would point at the macro and
        // lints would skip it.
        let wrapped = quote_spanned!(operand.span()=> (#wrapped));
        *expr.base = Expr::Verbatim(quote_spanned! {span=>
            #wrapped.direct(unsafe { #library::__private::DirectAwait::new() })
        });
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if !matches!(expr, Expr::Async(_) | Expr::Closure(_) | Expr::Const(_)) {
            visit_mut::visit_expr_mut(self, expr);
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        let outer = self.under_macro;
        visit_mut::visit_stmt_mut(self, statement);
        self.under_macro = outer;
    }

    // A node's attributes are visited before the rest of it.
    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        self.under_macro |= may_be_macro(attribute);
    }
}
