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
    blocking_wait(borrowing(&text).schedule_on(&pool)); //~ `text` does not live long enough
    blocking_wait(owning(text.clone()).schedule_on(&pool));
}
