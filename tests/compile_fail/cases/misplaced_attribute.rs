use cotask::{blocking_wait, task};

#[task] async fn plain() {}
#[task] fn not_async() {} //~ `#[task]` needs `async` before `fn`
#[task] fn boxed<'async_trait>() {} //~ `#[async_trait]` has boxed this method already
#[task] struct NotAFunction; //~ `#[task]` goes on an `async fn`
#[task] trait WholeTrait {} //~ put it on each method
#[task] #[task] async fn twice() {} //~ `#[task]` needs `async` before `fn`
#[task] async fn never() -> ! { loop {} } //~ use `std::convert::Infallible`

fn main() {
    blocking_wait(plain());
}
