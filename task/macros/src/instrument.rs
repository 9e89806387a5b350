//! Keeps the awaits of a function direct after `#[tracing::instrument]` has moved them.
//!
//! That attribute leaves this body, in which each level of a recursion would be polled through a
//! wrapper of its own:
//!
//! ```text
//! let __tracing_instrument_future = async move { /* the user's body */ };
//! if !span.is_disabled() { Instrument::instrument(__tracing_instrument_future, span).await }
//! else { __tracing_instrument_future.await }
//! ```
//!
//! The block becomes a task, and the span a part of that task's context. Both are safe to write
//! anywhere, so a body that only looks like this comes to no harm, and one that does not is left
//! as it is.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprCall, Ident, Pat, Stmt, parse_quote_spanned};

use crate::task_type::TaskType;

const FUTURE: &str = "__tracing_instrument_future";

pub(crate) fn keep_awaits_direct(body: &mut Block, task: &TaskType) {
    let [.., Stmt::Local(local), choice] = &mut body.stmts[..] else { return };
    if let Pat::Ident(pattern) = &local.pat
        && pattern.ident == FUTURE
        && let Some(init) = &mut local.init
    {
        BlocksToTasks(task).visit_expr_mut(&mut init.expr);
        CarrySpan(task).visit_stmt_mut(choice);
    }
}

struct BlocksToTasks<'a>(&'a TaskType);

impl VisitMut for BlocksToTasks<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Expr::Async(block) = expr else { return visit_mut::visit_expr_mut(self, expr) };
        // With `ret` or `err`, the user's body is in a second block, which the first statement
        // awaits. Without them, that statement has nothing of the user's in it.
        if let Some(first) = block.block.stmts.first_mut().filter(|first| awaits_block(first)) {
            self.visit_stmt_mut(first);
        }
        let TaskType { library, name, span, .. } = self.0;
        let name = Ident::new(if name == "LocalTask" { "LocalTask" } else { "ScopedTask" }, *span);
        *expr = parse_quote_spanned!(*span=> #library::task_block!(#name, #block));
    }
}

/// Whether `statement` is `let .. = async { .. }.await;` or `match async { .. }.await { .. }`.
fn awaits_block(statement: &Stmt) -> bool {
    let value = match statement {
        Stmt::Local(local) => local.init.as_ref().map(|init| &*init.expr),
        Stmt::Expr(Expr::Match(choice), _) => Some(&*choice.expr),
        _ => None,
    };
    matches!(value, Some(Expr::Await(awaited)) if matches!(*awaited.base, Expr::Async(_)))
}

struct CarrySpan<'a>(&'a TaskType);

impl VisitMut for CarrySpan<'_> {
    fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
        if matches!(call.args.first(), Some(Expr::Path(first)) if first.path.is_ident(FUTURE)) {
            let TaskType { library, span, .. } = self.0;
            *call.func = parse_quote_spanned!(*span=> #library::__private::in_span);
        }
    }
}
