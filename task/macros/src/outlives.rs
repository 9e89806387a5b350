//! Chooses between `Task` and `ScopedTask`, and makes the arguments outlive the one chosen.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Expr, Ident, Lifetime, Signature, Type, TypeParamBound, TypePath, TypeReference, parse_quote,
};

use crate::syntax::argument_types;
use crate::{bounds, lifetimes};

/// Adds the bounds, and returns the lifetime of the `ScopedTask`, or `None` for a `Task`.
///
/// With `hidden_borrows`, every argument is taken to borrow.
pub(crate) fn bound_arguments(signature: &mut Signature, hidden_borrows: bool) -> Option<Lifetime> {
    lifetimes::name_elided(signature);
    let borrowed = lifetimes::borrowed(signature);
    if borrowed.is_empty() && !hidden_borrows {
        let mut held = Held::by(signature, Lifetime::new("'static", Span::call_site()), borrowed);
        // A `Task` can be sent away, so its result cannot borrow either.
        held.visit_return_type_mut(&mut signature.output.clone());
        held.require(signature);
        return None;
    }

    let mut held = Held::by(signature, lifetimes::of_task(), borrowed);
    if hidden_borrows {
        held.add_whole_arguments(signature);
    }
    if let Some(lifetime) = held.sole_borrow() {
        return Some(lifetime.clone());
    }
    lifetimes::declare(signature, &held.task);
    held.require(signature);
    Some(held.task)
}

/// What a task holds that has to outlive it.
///
/// Whatever lies behind a reference is left out: it outlives the reference anyway.
struct Held {
    task: Lifetime,
    /// The lifetimes and type parameters to look for.
    borrowed: Vec<Lifetime>,
    parameters: Vec<Ident>,
    lifetimes: Vec<Lifetime>,
    types: Vec<Type>,
    /// How many `impl Trait` types were met. They are bounded on the spot.
    impl_traits: usize,
}

impl Held {
    fn by(signature: &mut Signature, task: Lifetime, borrowed: Vec<Lifetime>) -> Self {
        let mut parameters: Vec<_> =
            signature.generics.type_params().map(|param| param.ident.clone()).collect();
        // `&self` vouches for `Self`. Saying so again would set a trait's `other: Self` apart from
        // an impl's `other: Name`, which the compiler would refuse.
        let borrows_self = signature.receiver().is_some()
            && matches!(argument_types(signature).next(), Some(Type::Reference(_)));
        if !borrows_self {
            parameters.push(Ident::new("Self", Span::call_site()));
        }
        let mut held = Self {
            task,
            borrowed,
            parameters,
            lifetimes: Vec::new(),
            types: Vec::new(),
            impl_traits: 0,
        };
        argument_types(signature).for_each(|ty| held.visit_type_mut(ty));
        held
    }

    /// Covers what only the compiler can see: the parameters of the enclosing `impl` or trait.
    fn add_whole_arguments(&mut self, signature: &mut Signature) {
        for ty in argument_types(signature) {
            let before = self.impl_traits;
            self.visit_type_mut(ty);
            let can_be_named = self.impl_traits == before;
            if can_be_named && !matches!(ty, Type::Reference(_)) {
                self.types.push(ty.clone());
            }
        }
    }

    /// If one lifetime is all that is held, it can be the task's and no bound is needed.
    fn sole_borrow(&self) -> Option<&Lifetime> {
        match &self.lifetimes[..] {
            [lifetime] if self.types.is_empty() && self.impl_traits == 0 => Some(lifetime),
            _ => None,
        }
    }

    fn require(&self, signature: &mut Signature) {
        let (task, generics) = (&self.task, &mut signature.generics);
        for lifetime in self.lifetimes.iter().filter(|&lifetime| lifetime != task) {
            generics.make_where_clause().predicates.push(parse_quote!(#lifetime: #task));
        }
        for ty in &self.types {
            bounds::require(generics, ty, &self.bound());
        }
    }

    fn bound(&self) -> TypeParamBound {
        TypeParamBound::Lifetime(self.task.clone())
    }

    /// The parameter that `ty` is, or is an associated type of.
    fn parameter_of(&self, ty: &TypePath) -> Option<Ident> {
        let first = &ty.path.segments.first()?.ident;
        // An impl may spell out what its trait calls `Self::Item`, and the two must agree.
        let is_own_associated_type = first == "Self" && ty.path.segments.len() > 1;
        (self.parameters.contains(first) && !is_own_associated_type).then(|| first.clone())
    }
}

impl VisitMut for Held {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Reference(TypeReference { lifetime: Some(lifetime), .. })
                if lifetime.ident == "static" || self.borrowed.contains(lifetime) =>
            {
                self.visit_lifetime_mut(lifetime);
            }
            Type::ImplTrait(ty) => {
                self.impl_traits += 1;
                bounds::add(&mut ty.bounds, &self.bound());
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_type_path_mut(&mut self, ty: &mut TypePath) {
        if let Some(parameter) = self.parameter_of(ty) {
            self.types.push(parse_quote!(#parameter));
        }
        visit_mut::visit_type_path_mut(self, ty);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if self.borrowed.contains(lifetime) && !self.lifetimes.contains(lifetime) {
            self.lifetimes.push(lifetime.clone());
        }
    }

    fn visit_expr_mut(&mut self, _: &mut Expr) {}
}
