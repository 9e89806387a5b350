use cotask::{CpuThreadPool, blocking_wait, task};

#[task]
async fn borrowing(text: &str) -> usize {
    text.len()
}

#[task]
async fn owning(text: String) -> usize {
    borrowing(&text).await
}

fn main() {
    let pool = CpuThreadPool::new(1);
    let text: String = String::new();
    blocking_wait(borrowing(&text).schedule_on(&pool)); //~ no method named `schedule_on`
    blocking_wait(owning(text).schedule_on(&pool));
}
