//! Lets the other passes treat `self` as an argument with a type, like the rest.

use syn::{FnArg, ReceiverKind, Signature, Token, Type, parse_quote};

/// Runs `passes` with `&self` spelled out as `self: &Self`, then writes it the user's way again.
pub(crate) fn spelled_out<R>(
    signature: &mut Signature,
    passes: impl FnOnce(&mut Signature) -> R,
) -> R {
    let Some(kind) = kind_of(signature) else {
        return passes(signature);
    };
    let ty = match kind {
        ReceiverKind::Value => parse_quote!(Self),
        ReceiverKind::Reference(and, lifetime, mutable) => {
            parse_quote!(#and #lifetime #mutable Self)
        }
        _ => return passes(signature),
    };
    let mut written = std::mem::replace(kind, ReceiverKind::Typed(<Token![:]>::default(), ty));

    let result = passes(signature);

    let kind = kind_of(signature).expect("no pass removes `self`");
    if let (ReceiverKind::Reference(_, lifetime, _), ReceiverKind::Typed(_, ty)) =
        (&mut written, &*kind)
        && let Type::Reference(named) = &**ty
    {
        lifetime.clone_from(&named.lifetime);
    }
    *kind = written;
    result
}

fn kind_of(signature: &mut Signature) -> Option<&mut ReceiverKind> {
    match signature.inputs.first_mut()? {
        FnArg::Receiver(receiver) => Some(&mut receiver.kind),
        FnArg::Typed(_) => None,
    }
}
