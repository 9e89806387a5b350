use cotask::{blocking_wait, task};

#[task]
async fn total(first: &str, second: impl AsRef<str>) -> usize {
    first.len() + second.as_ref().len()
}

#[task]
async fn trim(text: &str) -> &str {
    text.trim()
}

fn main() {
    let (first, second, third) = (String::new(), String::new(), String::new());
    let task = total(&first, second.as_str());
    drop(first); //~ cannot move out of `first` because it is borrowed
    drop(second); //~ cannot move out of `second` because it is borrowed
    blocking_wait(task);

    let trimmed = blocking_wait(trim(&third));
    drop(third); //~ cannot move out of `third` because it is borrowed
    assert!(trimmed.is_empty());
}
