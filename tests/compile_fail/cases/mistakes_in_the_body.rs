use cotask::{Task, blocking_wait, task};

#[task]
async fn body() -> u8 {
    Task::ready(1).await;
    1_u8.await; //~ `u8` is not a future
    if false { return "one"; } //~ mismatched types
    1
}

fn main() {
    blocking_wait(body());
}
