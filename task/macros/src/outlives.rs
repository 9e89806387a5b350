//! Chooses the lifetime of the task, and makes the arguments outlive it.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Expr, Ident, Lifetime, Signature, Type, TypeParamBound, TypePath, TypeReference, parse_quote,
};

use crate::options::Options;
use crate::syntax::{argument_types, borrows_self};
use crate::{bounds, lifetimes};

/// Adds the bounds, and returns the lifetime of the task, or `None` for a `Task`.
pub(crate) fn bound_arguments(signature: &mut Signature, options: &Options) -> Option<Lifetime> {
    lifetimes::name_all(signature, options.scoped);
    let borrowed = lifetimes::borrowed(signature);
    let forever = Lifetime::new("'static", Span::call_site());
    if borrowed.is_empty() && !options.scoped && !options.local {
        Held::by(signature, forever, borrowed).require(signature);
        return None;
    }

    let mut held = Held::by(signature, lifetimes::of_task(), borrowed);
    if options.scoped {
        held.add_whole_arguments(signature);
    }
    if held.types.is_empty() && held.impl_traits == 0 {
        // With one lifetime or none, no bound is needed.
        match &held.lifetimes[..] {
            [] if held.borrowed.is_empty() && !options.scoped => return Some(forever),
            [lifetime] => return Some(lifetime.clone()),
            _ => {}
        }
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
        // `&self` implies that `Self` outlives the task. A bound would set a trait's `other: Self` apart from
        // an impl's `other: Name`, which the compiler would refuse.
        if !borrows_self(signature) {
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
    ///
    /// A reference is bounded too, needless as that is. An impl may have one where its trait has
    /// a `T`, and the compiler wants the task's lifetime in a bound of both or of neither.
    fn add_whole_arguments(&mut self, signature: &mut Signature) {
        let borrows_self = borrows_self(signature);
        for ty in argument_types(signature).skip(borrows_self.into()) {
            let before = self.impl_traits;
            self.visit_type_mut(ty);
            let task = &self.task;
            match ty {
                Type::Reference(_) => self.types.push(parse_quote!(&#task ())),
                _ if self.impl_traits == before => self.types.push(ty.clone()),
                _ => {}
            }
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
