//! The [`#[task]`](macro@task) attribute and the inside of `task_block!`. Use them through `cotask`
//! or `cotask-task`.
//!
//! The attribute rewrites a function's signature, and puts its body in a `task_block!`. That macro
//! marks the direct awaits. It expands after every attribute of the function, so none of them can
//! move an await that has been marked.

mod arguments;
mod attributes;
mod awaits;
mod block;
mod body;
mod bounds;
mod fragments;
mod function;
mod instrument;
mod lifetimes;
mod lints;
mod options;
mod outlives;
mod receiver;
mod syntax;
mod task_type;
mod thread_safety;

use proc_macro::TokenStream;

#[doc = include_str!("task.md")]
#[proc_macro_attribute]
pub fn task(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute("cotask", options, item)
}

// An attribute has no `$crate`, so each crate exports one that knows that crate's name.
#[doc = include_str!("task.md")]
#[proc_macro_attribute]
pub fn task_of_task_crate(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute("cotask_task", options, item)
}

/// The work of `task_block!`, which passes `unsafe $crate` and then its own input.
#[doc(hidden)]
#[proc_macro]
pub fn expand_task_block(input: TokenStream) -> TokenStream {
    block::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn attribute(library: &'static str, options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(library, options.into(), item.clone().into())
        .unwrap_or_else(|error| {
            // Keeping the item spares the user a second error wherever it is used.
            let mut tokens = error.into_compile_error();
            tokens.extend(proc_macro2::TokenStream::from(item));
            tokens
        })
        .into()
}
