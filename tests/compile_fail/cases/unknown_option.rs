use cotask::{blocking_wait, task};

#[task(scoped, crate = cotask)] async fn known() {}
#[task(local)] async fn unknown() {} //~ takes only `?Send`, `scoped` and `crate = path`
#[task(?Sync)] async fn relaxed() {} //~ takes only `?Send`
#[task(scoped = true)] async fn with_value() {} //~ expected `,`
#[task(crate = "cotask")] async fn quoted() {} //~ expected identifier

fn main() {
    blocking_wait(known());
}
