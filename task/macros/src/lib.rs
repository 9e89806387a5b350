//! The [`#[task]`](macro@task) attribute. Use it through `cotask` or `cotask-task`.

mod arguments;
mod attributes;
mod awaits;
mod body;
mod bounds;
mod fragments;
mod function;
mod lifetimes;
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
    function::expand(options.into(), item.clone().into())
        .unwrap_or_else(|error| {
            // Keeping the item spares the user a second error wherever it is used.
            let mut tokens = error.into_compile_error();
            tokens.extend(proc_macro2::TokenStream::from(item));
            tokens
        })
        .into()
}
