use cotask::{ScopedTask, Task, blocking_wait};

fn scoped(text: &str) -> ScopedTask<'_, usize> { ScopedTask::new(async move { text.len() }) }
fn owned(text: String) -> Task<usize> { Task::new(async move { scoped(&text).await }) }
fn dangling(text: &str) -> Task<usize> { Task::new(async move { text.len() }) } //~ borrowed data escapes
fn disguised(text: &str) -> Task<usize> { Task::new(scoped(text)) } //~ borrowed data escapes

fn main() {
    blocking_wait(owned(String::new()));
}
