//! Keeps each `$expression` of an enclosing `macro_rules!` in one piece.
//!
//! It arrives in invisible brackets, which the compiler ignores once a procedural macro has handled
//! them. So with `1 + 1` for `$sum`, `$sum * 2` would come to 3.

use std::mem;

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, TraitItemFn};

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
        if let Expr::Group(group) = expr
            && group.attrs.is_empty()
        {
            *expr = mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
        }
    }
}
