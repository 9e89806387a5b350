//! A backtrace knows a `#[task]` by the name of its function.

use cotask::{async_backtrace, blocking_wait, task};

struct Walker;

impl Walker {
    #[task]
    async fn descend(&self, depth: u32) -> String {
        if depth == 0 { leaf().await } else { self.descend(depth - 1).await }
    }
}

#[task]
async fn leaf() -> String {
    async_backtrace().to_string()
}

#[test]
fn functions_and_methods_are_named_innermost_first() {
    let backtrace = blocking_wait(Walker.descend(99));
    let lines: Vec<_> = backtrace.lines().collect();
    let [first, second, repeats] = lines[..] else { panic!("{backtrace}") };
    assert!(first.ends_with("backtrace::leaf"), "{backtrace}");
    assert!(second.ends_with("backtrace::Walker::descend"), "{backtrace}");
    assert!(repeats.contains("100 times"), "{backtrace}");
}
