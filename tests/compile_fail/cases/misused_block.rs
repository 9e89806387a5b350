use cotask::{Task, blocking_wait, task_block};

fn owned(text: String) -> Task<usize> { task_block!(async move { text.len() }) }
fn future() -> Task<u8> { task_block!(std::future::ready(1)) } //~ takes an async block
fn other_type() { task_block!(Shared, async {}); } //~ expected `Task`, `ScopedTask` or `LocalTask`
fn number() -> u8 { task_block!(async { 1 }) } //~ `task_block!` gives a task, not `u8`

fn main() {
    blocking_wait(owned(String::new()));
}
