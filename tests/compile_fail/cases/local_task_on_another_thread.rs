use std::rc::Rc;
use std::thread;

use cotask::{CpuThreadPool, LocalTask, Task, blocking_wait, task, task_block};

#[task] async fn sendable() {}
#[task(?Send)] async fn local() { sendable().await }
#[task] async fn parent() { local().await } //~ cannot be sent between threads safely
#[task] async fn gives_rc() -> Rc<u8> { Rc::new(1) }

fn to_a_thread(task: Task<()>, _local: LocalTask<'static, ()>) {
    thread::spawn(move || blocking_wait(task));
    thread::spawn(move || blocking_wait(_local)); //~ cannot be sent between threads safely
}

fn to_a_pool(pool: &CpuThreadPool) {
    blocking_wait(sendable().schedule_on(pool));
    blocking_wait(local().schedule_on(pool)); //~ no method named `schedule_on`
    blocking_wait(gives_rc().schedule_on(pool)); //~ the method `schedule_on` exists
    blocking_wait(pool.spawn(local())); //~ cannot be sent between threads safely
}

fn in_a_block() {
    blocking_wait(task_block!(LocalTask, async { local().await }));
    blocking_wait(task_block!(async { local().await })); //~ cannot be sent between threads safely
}

fn main() {
    to_a_thread(sendable(), local());
    to_a_pool(&CpuThreadPool::new(1));
    in_a_block();
    blocking_wait(gives_rc());
}
