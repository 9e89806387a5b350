//! A short tour of tasks, pools and panics: `cargo run --example tour`.

use cotask::{CpuThreadPool, Task, blocking_wait, current_executor, task, task_block};

#[task]
async fn add(a: i32, b: i32) -> i32 {
    a + b
}

#[task]
async fn compose() -> i32 {
    let three = add(1, 2).await;
    add(three, 10).await
}

#[task]
async fn recursive_sum(n: u64) -> u64 {
    if n == 0 { 0 } else { n + recursive_sum(n - 1).await }
}

#[task]
async fn greet(name: &'static str) {
    println!("a task without a value says hello, {name}");
}

#[task]
async fn thread_name() -> String {
    std::thread::current().name().unwrap_or("unnamed").to_owned()
}

fn main() -> std::io::Result<()> {
    let pool = CpuThreadPool::builder().threads(4).thread_name("main-pool").build()?;
    let other = CpuThreadPool::builder().threads(1).thread_name("other-pool").build()?;

    // A task is lazy. `schedule_on` says where it will run, and `blocking_wait` runs it.
    println!("compose() = {}", blocking_wait(compose().schedule_on(&pool)));
    blocking_wait(greet("world").schedule_on(&pool));

    // A child runs where its parent does, unless it is scheduled. The parent always comes home.
    let home = pool.executor();
    let parent = task_block!(async move {
        println!("a plain child runs on {}", thread_name().await);
        println!("a scheduled child runs on {}", thread_name().schedule_on(&other).await);
        println!("the parent is back on its own pool: {}", current_executor() == Some(home));
    });
    blocking_wait(parent.schedule_on(&pool));

    // `.await` would rethrow the panic. Either way, Rust's own panic hook prints it first.
    let failing: Task<i32> = task_block!(async { panic!("out of cheese") });
    if let Err(exception) = blocking_wait(failing.schedule_on(&pool).await_try()) {
        println!("await_try caught: {exception}");
    }

    // Depth takes no stack.
    let sum = blocking_wait(recursive_sum(100_000).schedule_on(&pool));
    println!("recursive_sum(100_000) = {sum}");

    // `start` runs a task in the background, and its handle can become a task again.
    let started = add(20, 22).schedule_on(&pool).start();
    println!("started, and a task again: {}", blocking_wait(Task::from(started)));
    Ok(())
}
