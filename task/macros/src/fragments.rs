//! Keeps each `$expression` of an enclosing `macro_rules!` in one piece.
//!
//! It arrives in invisible brackets, which the compiler ignores once a procedural macro has handled
//! them. So with `1 + 1` for `$sum`, `$sum * 2` would come to 3. Worse, a closure would take in
//! an await that follows it, and that has been marked as direct.

use std::mem;

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprParen, TraitItemFn, token};

use crate::syntax::generated_at;

/// Removes the invisible brackets, so that `syn` prints real ones wherever they are needed.
pub(crate) fn keep_precedence_in_expression(expr: &mut Expr) {
    Ungroup.visit_expr_mut(expr);
}

/// The same for a whole function.
pub(crate) fn keep_precedence_in_function(function: &mut TraitItemFn) {
    Ungroup.visit_trait_item_fn_mut(function);
}

struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Group(group) = expr else { return };
        let inner = mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
        *expr = if group.attrs.is_empty() {
            inner
        } else {
            // The attributes are on the whole fragment, so it needs brackets of some kind.
            let paren_token = token::Paren(generated_at(group.group_token.span));
            Expr::Paren(ExprParen {
                attrs: mem::take(&mut group.attrs),
                paren_token,
                expr: inner.into(),
            })
        };
    }
}
