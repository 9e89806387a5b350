use cotask::{ScopedTask, blocking_wait, task};

#[task]
async unsafe fn dangerous(_text: &str) {}

#[task]
async fn caller() {
    unsafe { dangerous("") }.await;
    dangerous("").await; //~ call to unsafe function `dangerous` is unsafe
}

fn main() {
    blocking_wait(ScopedTask::from(caller()));
    let _ = cotask::__private::DirectAwait::new(); //~ is unsafe and requires unsafe block
}
