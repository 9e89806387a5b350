//! Turns an async block into a task whose direct awaits are marked.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, ExprAsync, Ident, Path, Result, Token, parse_quote_spanned};

use crate::syntax::{generated_at, located_at};
use crate::{awaits, fragments};

/// A marked await is sound only in the future of one of these.
const TASK_TYPES: &[&str] = &["Task", "ScopedTask", "LocalTask"];

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let Input { library, task_type, mut block } = syn::parse2(input)?;
    awaits::mark_direct(&mut block, &library);

    let span = generated_at(task_type.as_ref().map_or_else(Span::call_site, Ident::span));
    let library = located_at(library.into_token_stream(), span);
    let import = parse_quote_spanned!(span=> use #library::__private::AnyOperand as _;);
    block.block.stmts.insert(0, import);
    Ok(match task_type {
        Some(task_type) => quote_spanned!(span=> #library::#task_type::new(#block)),
        None => quote_spanned! {span=>
            #library::__private::Expected::task(
                #library::__private::Expected::UNKNOWN,
                #block,
                |expected| expected.or_scoped_task(),
            )
        },
    })
}

/// `unsafe library, async { .. }` or `unsafe library, TaskType, async { .. }`.
///
/// The expansion trusts what it finds at the path `library`. With the keyword, the caller vouches
/// that this is the real library.
struct Input {
    library: Path,
    task_type: Option<Ident>,
    block: ExprAsync,
}

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        input.parse::<Token![unsafe]>()?;
        let library = input.call(Path::parse_mod_style)?;
        input.parse::<Token![,]>()?;

        let mut task_type = None;
        if input.peek(Ident) && input.peek2(Token![,]) {
            let name: Ident = input.parse()?;
            if !TASK_TYPES.iter().any(|known| name == known) {
                return Err(Error::new(
                    name.span(),
                    "expected `Task`, `ScopedTask` or `LocalTask`",
                ));
            }
            input.parse::<Token![,]>()?;
            task_type = Some(name);
        }

        let not_a_block = input.error("`task_block!` takes an async block: `async move { .. }`");
        let mut block = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        fragments::keep_precedence_in_expression(&mut block);
        let Expr::Async(block) = block else { return Err(not_a_block) };
        Ok(Self { library, task_type, block })
    }
}
