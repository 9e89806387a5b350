//! Finds the lifetimes of a signature, and gives names to the elided ones.

use std::mem;

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{
    BoundLifetimes, Expr, GenericParam, Lifetime, ParenthesizedGenericArguments, Signature, Type,
    TypeFnPtr, TypeReference, parse_quote,
};

use crate::syntax::{CONTAINERS, argument_types, borrows_self, elements, generated_at, ungrouped};

/// The `'a` of the `ScopedTask<'a, T>` that a function returns, where no other lifetime will do.
pub(crate) fn of_task() -> Lifetime {
    Lifetime::new("'cotask", Span::call_site())
}

/// The lifetimes through which the function can borrow from its caller.
pub(crate) fn borrowed(signature: &Signature) -> Vec<Lifetime> {
    let mut found = Vec::new();
    FreeLifetimes::new(|lifetime| found.push(lifetime.clone()))
        .visit_signature_mut(&mut signature.clone());
    found
}

/// Adds `lifetime` to the generic parameters, unless it is there.
pub(crate) fn declare(signature: &mut Signature, lifetime: &Lifetime) {
    let generics = &mut signature.generics;
    if generics.lifetimes().all(|param| param.lifetime != *lifetime) {
        generics.params.push(parse_quote!(#lifetime));
    }
}

/// Names every elided lifetime of the arguments, so that bounds can refer to it.
///
/// Arguments that are references share the task's own lifetime, to which a call coerces them.
/// That needs no `where` clause, so the function stays usable as a `for<'a> Fn(&'a T)`.
/// If the result borrows they stay apart, or it would seem to borrow from them all.
///
/// A `scoped` method shares all that it can, since an impl may have references where its trait has
/// a `T`, and must not get more lifetimes than the trait.
pub(crate) fn name_all(signature: &mut Signature, scoped: bool) {
    adopt_async_recursion(signature);
    let mut result_borrows = false;
    FreeLifetimes::new(|lifetime| result_borrows |= is_elided(lifetime))
        .visit_return_type_mut(&mut signature.output.clone());
    let borrows_self = borrows_self(signature);

    let mut names = Vec::new();
    for (position, ty) in argument_types(signature).enumerate() {
        if !result_borrows || (scoped && borrows_self && position > 0) {
            share(ty, scoped, &mut names);
        }
        FreeLifetimes::new(|lifetime| {
            if is_elided(lifetime) {
                let name = format!("{}{}", of_task(), names.len());
                *lifetime = Lifetime::new(&name, generated_at(lifetime.span()));
                names.push(lifetime.clone());
            }
        })
        .visit_type_mut(ty);
    }
    for name in &names {
        declare(signature, name);
    }
    name_elided_in_result(signature);
}

/// Gives the task's lifetime to `ty` if it is a reference with none of its own.
fn share(ty: &mut Type, in_containers: bool, names: &mut Vec<Lifetime>) {
    match ungrouped(ty) {
        Type::Reference(reference) if reference.lifetime.as_ref().is_none_or(is_elided) => {
            let span = generated_at(reference.and_token.span);
            let name = Lifetime::new(&of_task().to_string(), span);
            names.push(reference.lifetime.insert(name).clone());
        }
        ty if in_containers => {
            for element in elements(ty, CONTAINERS).unwrap_or_default() {
                share(element, true, names);
            }
        }
        _ => {}
    }
}

/// Code written for `async-recursion` may use that crate's name for the lifetime of the future.
/// Here it is one more lifetime that the task cannot outlast.
fn adopt_async_recursion(signature: &mut Signature) {
    if let Some(lifetime) = borrowed(signature).iter().find(|it| it.ident == "async_recursion") {
        declare(signature, lifetime);
    }
}

/// Elision would still work, but mixing it with names draws a warning.
fn name_elided_in_result(signature: &mut Signature) {
    let has_receiver = signature.receiver().is_some();
    let mut candidates = Vec::new();
    for (position, ty) in argument_types(signature).enumerate() {
        FreeLifetimes::new(|lifetime| candidates.push(lifetime.clone())).visit_type_mut(ty);
        if has_receiver && position == 0 && !candidates.is_empty() {
            break;
        }
    }
    if let [source] = &candidates[..] {
        FreeLifetimes::new(|lifetime| {
            if is_elided(lifetime) {
                lifetime.clone_from(source);
            }
        })
        .visit_return_type_mut(&mut signature.output);
    }
}

fn is_elided(lifetime: &Lifetime) -> bool {
    lifetime.ident == "_"
}

/// Visits, outermost first, each lifetime that is neither `'static` nor higher-ranked.
/// A bare `&` counts as `&'_`.
struct FreeLifetimes<F> {
    visit: F,
    /// Names bound by a `for<..>`. Lifetimes cannot be shadowed, so these are free nowhere.
    higher_ranked: Vec<Lifetime>,
    /// In `fn(&T)` and `Fn(&T)`, elided lifetimes are higher-ranked too.
    in_callback: bool,
}

impl<F: FnMut(&mut Lifetime)> FreeLifetimes<F> {
    fn new(visit: F) -> Self {
        Self { visit, higher_ranked: Vec::new(), in_callback: false }
    }

    fn enter_callback(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.in_callback, true);
        visit(self);
        self.in_callback = outer;
    }
}

impl<F: FnMut(&mut Lifetime)> VisitMut for FreeLifetimes<F> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        let is_higher_ranked =
            self.higher_ranked.contains(lifetime) || (self.in_callback && is_elided(lifetime));
        if lifetime.ident != "static" && !is_higher_ranked {
            (self.visit)(lifetime);
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        if reference.lifetime.is_none() && !self.in_callback {
            reference.lifetime = Some(Lifetime::new("'_", reference.and_token.span));
        }
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_bound_lifetimes_mut(&mut self, binder: &mut BoundLifetimes) {
        for param in &binder.lifetimes {
            if let GenericParam::Lifetime(param) = param {
                self.higher_ranked.push(param.lifetime.clone());
            }
        }
    }

    fn visit_type_fn_ptr_mut(&mut self, pointer: &mut TypeFnPtr) {
        self.enter_callback(|this| visit_mut::visit_type_fn_ptr_mut(this, pointer));
    }

    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        arguments: &mut ParenthesizedGenericArguments,
    ) {
        self.enter_callback(|this| {
            visit_mut::visit_parenthesized_generic_arguments_mut(this, arguments);
        });
    }

    // The length of an array is no part of what the function borrows.
    fn visit_expr_mut(&mut self, _: &mut Expr) {}
}
