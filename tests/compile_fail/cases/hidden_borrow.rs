use cotask::{blocking_wait, task};

#[task]
async fn owning<T>(_value: T) {}

#[task(scoped)]
async fn borrowing<T>(_value: T) {}

fn main() {
    let text = String::new();
    blocking_wait(owning(text.clone()));
    blocking_wait(borrowing(&text));
    blocking_wait(owning(&text)); //~ `text` does not live long enough
}
