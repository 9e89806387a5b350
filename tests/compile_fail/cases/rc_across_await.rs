use std::rc::Rc;

use cotask::{blocking_wait, task, yield_now};

#[task] async fn released() { drop(Rc::new(1)); yield_now().await; }
#[task] async fn held() { let _rc = Rc::new(1); yield_now().await; } //~ cannot be sent between threads safely

fn main() {
    blocking_wait(released());
}
